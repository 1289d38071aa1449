"""Convolutions and pools."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from circle_core import Builder, Value, ops, require
from circle_importing.api import Converter, WindowAxis, convolutions, layouts, pools, shapes, sizes

from .layout import in_any_layout

Numbers = Sequence[int]


def _spatial(x: Value, name: str, numbers: Numbers, neutral: Any = 1) -> Sequence[Any]:
    """Of an attribute with an entry for each axis, those between the batch and the channels."""
    require(len(numbers) == x.rank > 2, f"its {name} don't fit {x.type}")
    require(numbers[0] == numbers[-1] == neutral, f"its {name} reach across the batch or channels")
    return numbers[1:-1]


def _window_axes(
    x: Value,
    size: Numbers,
    *,
    strides: Numbers,
    padding: str,
    dilations: Numbers = (),
    explicit_paddings: Numbers = (),
) -> list[WindowAxis]:
    require(padding in ("SAME", "VALID", "EXPLICIT"), f"its padding is {padding!r}")
    borders: Sequence[Any] = [None if padding == "SAME" else (0, 0)] * len(size)
    if padding == "EXPLICIT":
        pairs: Any = list(zip(explicit_paddings[::2], explicit_paddings[1::2], strict=True))
        borders = _spatial(x, "paddings", pairs, (0, 0))
    steps = _spatial(x, "strides", strides)
    gaps = _spatial(x, "dilations", dilations or [1] * x.rank)
    return [WindowAxis(*each) for each in zip(size, steps, gaps, borders, strict=True)]


def convolution(build: Builder, x: Value, weights: Value, **attributes: Any) -> Value:
    """The filter is [..., inputs of a group, outputs]."""
    *size, per_group, _ = weights.static_shape
    channels = x.shape[-1]
    groups = 1 if channels is None else max(1, channels // per_group)
    filters = layouts.moved(build, weights, -1, 0)
    window = _window_axes(x, size, **attributes)
    return convolutions.convolve(build, x, filters, None, window, groups)


def depthwise(build: Builder, x: Value, weights: Value, **attributes: Any) -> Value:
    """The filter is [rows, columns, channels, multiplier]."""
    *size, channels, multiplier = weights.static_shape
    if multiplier > 1:
        weights = shapes.reshaped(build, weights, [*size, channels * multiplier, 1])
    filters = layouts.moved(build, weights, 2, 0)
    window = _window_axes(x, size, **attributes)
    return convolutions.convolve(build, x, filters, None, window, channels)


def backprop_input(
    build: Builder, shape: Value, weights: Value, x: Value, **attributes: Any
) -> Value:
    """The shape is that of the result, or only its height and width."""
    dims = sizes.entries(build, shape)
    if len(dims) == 4:
        dims = dims[2:] if attributes.get("data_format") == "NCHW" else dims[1:3]
    return in_any_layout(_transposed)(build, x, weights, *dims, **attributes)


def _transposed(
    build: Builder, x: Value, weights: Value, *lengths: sizes.Length, **attributes: Any
) -> Value:
    *size, channels, inputs = weights.static_shape
    down, across = window = _window_axes(x, size, **attributes)
    require(x.shape[-1] in (None, inputs), "it has groups, or its filter doesn't fit its input")
    is_builtin = attributes["padding"] != "EXPLICIT" and down.dilation == across.dilation == 1
    require(is_builtin, "it has explicit paddings or dilations")
    for along, length, steps in zip(window, sizes.static(lengths), x.shape[1:3], strict=True):
        fits = length is None or steps in (None, along.steps(length))
        require(fits, f"a result of {length} along an axis doesn't fit an input of {steps}")
    dims = [sizes.length(build, x, 0), *lengths, channels]
    result = build.transpose_conv(
        sizes.vector(build, dims),
        layouts.moved(build, weights, 2, 0),
        x,
        padding=ops.Padding[attributes["padding"]],
        stride_h=down.stride,
        stride_w=across.stride,
    )
    return shapes.hinted(result, sizes.static(dims))


def pool(combine: Callable[[Builder, Value, list[WindowAxis]], Value]) -> Converter:
    def convert(build: Builder, x: Value, *, ksize: Numbers, **attributes: Any) -> Value:
        return combine(build, x, _window_axes(x, _spatial(x, "sizes", ksize), **attributes))

    return in_any_layout(convert)


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(["AvgPool", "AvgPool3D"], pool(pools.average_pool)),
    **dict.fromkeys(["Conv2D", "Conv3D"], in_any_layout(convolution)),
    **dict.fromkeys(["MaxPool", "MaxPool3D"], pool(pools.max_pool)),
    "Conv2DBackpropInput": backprop_input,
    "DepthwiseConv2dNative": in_any_layout(depthwise),
}
