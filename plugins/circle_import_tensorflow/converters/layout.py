"""The attribute `data_format`. Converters are written for channels last."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from circle_core import Builder, Value, require
from circle_importing.api import layouts

_BY_AXIS = "ksize", "strides", "dilations", "explicit_paddings"


def in_any_layout(converter: Callable[..., Value]) -> Callable[..., Value]:
    """The same converter, which also takes `data_format` for its first input and its result."""

    def convert(
        build: Builder, x: Value, *inputs: Value, data_format: str = "NHWC", **others: Any
    ) -> Value:
        if data_format in ("NHWC", "NDHWC"):
            return converter(build, x, *inputs, **others)
        require(data_format in ("NCHW", "NCDHW"), f"its data_format is {data_format!r}")
        x = layouts.channels_last(build, x)
        for name in others.keys() & _BY_AXIS:
            numbers, width = others[name], len(others[name]) // x.rank
            others[name] = numbers[:width] + numbers[2 * width :] + numbers[width : 2 * width]
        return layouts.channels_first(build, converter(build, x, *inputs, **others))

    return convert
