"""Convolutions and pools, between a Transpose to channels last and one back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from circle_core import Builder, Dim, NotStatic, Value, require
from circle_importing.api import Converter, Slide, convolutions, layouts, pools, shapes

Ints = Sequence[int]


def _slides(
    x: Value,
    kernel_shape: Ints,
    *,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> list[Slide]:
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
    slides = [Slide(*column) for column in columns]
    if auto_pad.startswith("SAME"):
        slides = [slide._replace(borders=None) for slide in slides]
    if auto_pad == "SAME_LOWER":
        return list(map(_with_more_padding_first, slides, x.shape[2:]))
    return list(map(_rounded_up, slides, x.shape[2:])) if ceil_mode else slides


def _with_more_padding_first(slide: Slide, length: Dim) -> Slide:
    return slide._replace(borders=slide.declared_borders(length)[::-1])


def _rounded_up(slide: Slide, length: Dim) -> Slide:
    """With one more window for what is left over, unless that would start in the padding."""
    if slide.borders is None or slide.stride == 1:
        return slide
    before, after = slide.borders
    if length is None:
        if after + slide.stride > slide.extent:
            raise NotStatic("its last window depends on a length that is not static")
        return slide._replace(overhang=slide.stride - 1)
    room = length + before + after - slide.extent
    overhang = -room % slide.stride
    return slide._replace(overhang=overhang) if room + overhang < length + before else slide


def conv(
    build: Builder,
    x: Value,
    weights: Value,
    bias: Value | None = None,
    *,
    group: int = 1,
    kernel_shape: Ints = (),
    **window: Any,
) -> Value:
    image, filters = layouts.channels_last(build, x), layouts.channels_last(build, weights)
    slides = _slides(x, weights.static_shape[2:], **window)
    return layouts.channels_first(
        build, convolutions.convolve(build, image, filters, bias, slides, group)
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
    **window: Any,
) -> Value:
    inputs, per_group, *sizes = weights.static_shape
    is_same, slides = auto_pad.startswith("SAME"), []
    for axis, slide in enumerate(
        _slides(x, sizes, auto_pad="NOTSET" if is_same else auto_pad, **window)
    ):
        added = output_padding[axis] if output_padding else 0
        before, after = slide.borders or (0, 0)
        if output_shape or is_same:
            cut = slide.extent - slide.stride + added
            if output_shape:
                cut += x.static_shape[2 + axis] * slide.stride - output_shape[axis - len(sizes)]
            before = max(0, cut // 2 if auto_pad == "SAME_UPPER" else cut - cut // 2)
            after = cut - before
        slides.append(slide._replace(borders=(before, after - added)))
    if group == 1:
        filters = layouts.transposed(build, weights, [1, *range(2, weights.rank), 0])
    else:
        grouped = shapes.reshaped(build, weights, [group, inputs // group, per_group, -1])
        moved = layouts.transposed(build, grouped, [0, 2, 3, 1])
        filters = shapes.reshaped(build, moved, [group * per_group, *sizes, inputs // group])
    image = layouts.channels_last(build, x)
    return layouts.channels_first(
        build, convolutions.convolve_transposed(build, image, filters, bias, slides, group)
    )


def max_pool(
    build: Builder, x: Value, *, kernel_shape: Ints, storage_order: int = 0, **window: Any
) -> Value:
    slides = _slides(x, kernel_shape, **window)
    return layouts.channels_first(
        build, pools.max_pool(build, layouts.channels_last(build, x), slides)
    )


def average_pool(
    build: Builder, x: Value, *, kernel_shape: Ints, count_include_pad: int = 0, **window: Any
) -> Value:
    image, slides = layouts.channels_last(build, x), _slides(x, kernel_shape, **window)
    pooled = pools.average_pool(build, image, slides, counts_padding=bool(count_include_pad))
    return layouts.channels_first(build, pooled)


CONVERTERS: dict[str, Converter] = {
    "AveragePool": average_pool,
    "Conv": conv,
    "ConvTranspose": conv_transpose,
    "MaxPool": max_pool,
}
