"""Reads TensorFlow's frozen graphs, binary or as text, without TensorFlow."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from circle_core import Context, FileFormat, Module, Plugin, hookimpl, import_extra

from . import hookspecs

if TYPE_CHECKING:
    from circle_importing.api import Converter


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["importing", "trained"], job="importing")


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_formats() -> list[FileFormat]:
    from .unfrozen import UNFROZEN_FORMATS

    suffixes = ".pb", ".pbtxt"
    frozen = [FileFormat(suffix=each, target="litert", translate=_translate) for each in suffixes]
    return [*frozen, *UNFROZEN_FORMATS]


@hookimpl
def circle_tensorflow_converters() -> Mapping[str, Converter]:
    from .converters import CONVERTERS

    return CONVERTERS


def _translate(path: Path, context: Context) -> Module:
    import_extra("google.protobuf", "a TensorFlow graph", "tensorflow")
    from .model import translate_model

    return translate_model(path, context)
