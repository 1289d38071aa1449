"""A model as C++ source for TFLite Micro, and without the names that firmware has no use for."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from pathlib import Path

from circle_core import FileFormat, Pass, Phase, Plugin, hookimpl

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
        FileFormat(suffix=suffix, target="micro", embed=partial(_embed, is_header=header))
        for suffix, header in _IS_HEADER.items()
    ]


def _embed(model: bytes, path: Path, *, is_header: bool) -> Iterable[bytes]:
    from .source import source_lines

    return (f"{line}\n".encode() for line in source_lines(model, path.stem, is_header))
