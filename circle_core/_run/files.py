"""Loading and saving by path, in any installed format."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Sequence

from .._files.formats import FileFormat, choose_format, model_pieces
from .._files.opening import open_model
from .._files.output import StrPath, atomic_output
from .._ir.module import Module
from .._plugins.registry import Registry
from .pipeline import Pipeline
from .planning import plan


def load(
    source: StrPath | bytes,
    *,
    formats: Sequence[FileFormat] | None = None,
    detached: bool = os.name == "nt",
) -> Module:
    """Reads a model from a path or from bytes. Weights stay in the file until they are needed.

    Args:
        detached: Whether to work on a temporary copy. Windows cannot replace the file otherwise.
    """
    registry = Registry.default()
    known = registry._formats() if formats is None else formats
    found, build = open_model(source, known, detached=detached)
    if not found.translate:
        return build(None)
    return build(plan(Pipeline(plugins=[found._plugin]), registry, found.target))


def save(
    module: Module,
    path: StrPath,
    *,
    format: str | None = None,
    formats: Sequence[FileFormat] | None = None,
    warn: Callable[[str], None] = warnings.warn,
) -> int:
    """Writes a model whole or not at all, and returns its size. `path` may be the input's.

    The format is `format`, such as ".tflite"; else the path's suffix; else the module's own.
    """
    known = Registry.default()._formats() if formats is None else formats
    found = choose_format(format or path, module.format, known)
    pieces, _ = model_pieces(module, path, found, warn)
    with atomic_output(path) as file:
        return sum(map(file.write, pieces))
