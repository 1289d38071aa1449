"""Reads ONNX models: each operator literally, with explicit Transposes that the passes remove."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from circle_core import CircleError, Context, FileFormat, Module, Plugin, hookimpl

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
    return [FileFormat(suffix=".onnx", target="litert", translate=_translate)]


@hookimpl
def circle_onnx_converters() -> Mapping[str, Converter]:
    from . import convolutions, elementwise

    return elementwise.CONVERTERS | convolutions.CONVERTERS


def _translate(path: Path, context: Context) -> Module:
    try:
        from .reading import read_model
    except ModuleNotFoundError as error:
        raise CircleError(
            'ONNX models need an extra: in a clone, run pip install ".[onnx]"'
        ) from error
    return read_model(path, context)
