"""`.cir`, the text form that reads back. It is the printed form, with nothing left out."""

from __future__ import annotations

import warnings
from collections.abc import Callable

from ..._errors import ModelError
from ..._ir.module import Module


def to_text(module: Module, *, warn: Callable[[str], None] = warnings.warn) -> str:
    """The module as `.cir`, with all that its file would hold."""
    from .printer import cir_lines

    return "\n".join([*cir_lines(module, warn), ""])


def from_text(text: str | bytes) -> Module:
    """The module that `.cir` text describes. A `ModelError` gives the line and column of a fault."""
    from .parser import parse_module

    return parse_module(text if isinstance(text, str) else decoded(text))


def decoded(raw: bytes) -> str:
    """A file's text, in any Unicode encoding. Bytes that aren't UTF-8 stay as they are in names."""
    import json

    try:
        return raw.decode(json.detect_encoding(raw), errors="surrogateescape")
    except UnicodeDecodeError as error:
        raise ModelError(f"it is not text: {error}") from error
