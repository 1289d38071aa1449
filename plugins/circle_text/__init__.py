"""The format `.cir`: a model as text, to read, compare and edit."""

from __future__ import annotations

import mmap
from collections.abc import Callable

from circle_core import FileFormat, Module, from_text, hookimpl, to_text


@hookimpl
def circle_formats() -> list[FileFormat]:
    return [FileFormat(suffix=".cir", target="circle", read=_read, write=_write)]


def _read(data: mmap.mmap | bytes) -> Module:
    return from_text(bytes(data))


def _write(module: Module, warn: Callable[[str], None]) -> list[bytes]:
    return [to_text(module, warn=warn).encode()]
