"""The format `.cir`: a model as text, to read, compare and edit."""

from __future__ import annotations

import json
import mmap
from collections.abc import Callable

from circle_core import FileFormat, ModelError, Module, from_text, hookimpl, to_text


@hookimpl
def circle_formats() -> list[FileFormat]:
    return [FileFormat(suffix=".cir", target="circle", read=_read, write=_write)]


def _read(data: mmap.mmap | bytes) -> Module:
    raw = bytes(data)
    try:
        return from_text(raw.decode(json.detect_encoding(raw), errors="surrogateescape"))
    except UnicodeDecodeError as error:
        raise ModelError(f"it is not text: {error}") from error


def _write(module: Module, warn: Callable[[str], None]) -> list[bytes]:
    return [to_text(module, warn=warn).encode()]
