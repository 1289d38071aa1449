"""Convolutions and pools, between a Transpose to channels last and one back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from circle_core import Builder, Dim, NotStatic, Value, require
from circle_importing.api import Converter, WindowAxis, convolutions, layouts, pools, shapes

Ints = Sequence[int]


def _window_axes(
    x: Value,
    kernel_shape: Ints,
    *,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> list[WindowAxis]:
    """The attributes that all these operators share."""
    count = len(kernel_shape)
    require(x.rank == count + 2, f"a window of {list(kernel_shape)} doesn't fit {x.type}")
    require(
        auto_pad in ("NOTSET", "", "VALID", "SAME_UPPER", "SAME_LOWER"),
        f"there is no padding {auto_pad!r}",
    )
    pads = pads if pads and auto_pad in ("NOTSET", "") else [0] * 2 * count
    borders = zip(pads[:count], pads[count:], strict=True)
    columns = zip(
        kernel_shape, strides or [1] * count, dilations or [1] * count, borders, strict=True
    )
    window = [WindowAxis(*column) for column in columns]
    if auto_pad.startswith("SAME"):
        window = [along._replace(borders=None) for along in window]
    if auto_pad == "SAME_LOWER":
        return list(map(_with_more_padding_first, window, x.shape[2:]))
    return list(map(_rounded_up, window, x.shape[2:])) if ceil_mode else window


def _with_more_padding_first(along: WindowAxis, length: Dim) -> WindowAxis:
    return along._replace(borders=along.declared_borders(length)[::-1])


def _rounded_up(along: WindowAxis, length: Dim) -> WindowAxis:
    """With one more window for what is left over, unless that would start in the padding."""
    if along.borders is None or along.stride == 1:
        return along
    before, after = along.borders
    if length is None:
        if after + along.stride > along.extent:
            raise NotStatic("its last window depends on a length that is not static")
        return along._replace(overhang=along.stride - 1)
    room = length + before + after - along.extent
    overhang = -room % along.stride
    return along._replace(overhang=overhang) if room + overhang < length + before else along


def conv(
    build: Builder,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints = (),
    **attributes: Any,
) -> Value:
    image, filters = layouts.channels_last(build, x), layouts.channels_last(build, weights)
    window = _window_axes(x, weights.static_shape[2:], **attributes)
    return layouts.channels_first(
        build, convolutions.convolve(build, image, filters, bias, window, group)
    )


def conv_transpose(
    build: Builder,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    auto_pad: str = "NOTSET",
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    **attributes: Any,
) -> Value:
    inputs, per_group, *sizes = weights.static_shape
    is_same, window = auto_pad.startswith("SAME"), []
    for axis, along in enumerate(
        _window_axes(x, sizes, auto_pad="NOTSET" if is_same else auto_pad, **attributes)
    ):
        added = output_padding[axis] if output_padding else 0
        before, after = along.borders or (0, 0)
        if output_shape or is_same:
            cut = along.extent - along.stride + added
            if output_shape:
                cut += x.static_shape[2 + axis] * along.stride - output_shape[axis - len(sizes)]
            before = max(0, cut // 2 if auto_pad == "SAME_UPPER" else cut - cut // 2)
            after = cut - before
        window.append(along._replace(borders=(before, after - added)))
    if group == 1:
        filters = layouts.transposed(build, weights, [1, *range(2, weights.rank), 0])
    else:
        grouped = shapes.reshaped(build, weights, [group, inputs // group, per_group, -1])
        moved = layouts.transposed(build, grouped, [0, 2, 3, 1])
        filters = shapes.reshaped(build, moved, [group * per_group, *sizes, inputs // group])
    image = layouts.channels_last(build, x)
    return layouts.channels_first(
        build, convolutions.convolve_transposed(build, image, filters, bias, window, group)
    )


def max_pool(
    build: Builder, x: Value, *, kernel_shape: Ints, storage_order: int = 0, **attributes: Any
) -> Value:
    window = _window_axes(x, kernel_shape, **attributes)
    return layouts.channels_first(
        build, pools.max_pool(build, layouts.channels_last(build, x), window)
    )


def average_pool(
    build: Builder, x: Value, *, kernel_shape: Ints, count_include_pad: int = 0, **attributes: Any
) -> Value:
    image, window = layouts.channels_last(build, x), _window_axes(x, kernel_shape, **attributes)
    pooled = pools.average_pool(build, image, window, counts_padding=bool(count_include_pad))
    return layouts.channels_first(build, pooled)


CONVERTERS: dict[str, Converter] = {
    "AveragePool": average_pool,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": max_pool,
}
