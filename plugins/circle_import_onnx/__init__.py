"""Reads ONNX models: each operator literally, with explicit Transposes that the passes remove."""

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
    return Plugin(requires=["importing"])


@hookimpl
def circle_hookspecs() -> object:
    return hookspecs


@hookimpl
def circle_formats() -> list[FileFormat]:
    from .runtime import OnnxRuntime

    return [FileFormat(suffix=".onnx", target="litert", translate=_translate, runtime=OnnxRuntime)]


@hookimpl
def circle_onnx_converters() -> Mapping[str, Converter]:
    from .converters import CONVERTERS

    return CONVERTERS


def _translate(path: Path, context: Context) -> Module:
    import_extra("onnx", "an ONNX model", "onnx")
    from .model import translate_model

    return translate_model(path, context)
