"""A model as C++ source for TFLite Micro, and without the names that firmware has no use for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from circle_core import (
    Context,
    FileFormat,
    Module,
    Pass,
    Phase,
    Plugin,
    hookimpl,
    to_bytes,
)

_IS_HEADER = {".h": True, ".hpp": True, ".cc": False, ".cpp": False}


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["memory", "micro"], phase=Phase.FINISH, job="fitting a microcontroller")


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .names import StripNames

    return [StripNames]


@hookimpl
def circle_formats() -> list[FileFormat]:
    return [
        FileFormat(suffix=suffix, target="micro", export=partial(_export, is_header=header))
        for suffix, header in _IS_HEADER.items()
    ]


@hookimpl
def circle_after_write(context: Context, module: Module) -> None:
    """What counts for the firmware is the size of the array, not that of its text."""
    if context.files.output_format and context.files.output_format.suffix in _IS_HEADER:
        context.report.bytes_after = len(to_bytes(module, ".tflite"))


def _export(
    module: Module, path: Path, warn: Callable[[str], None], *, is_header: bool
) -> Iterable[bytes]:
    from .source import source_lines

    return (f"{line}\n".encode() for line in source_lines(module, path.stem, warn, is_header))
