"""Convolutions, between a Transpose to channels last and one back."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Value, ops, require
from circle_importing.api import Converter, Operation, channels_first, channels_last, transposed


def conv(
    build: Builder, operation: Operation, x: Value, weights: Value, bias: Value | None = None
) -> Value:
    attribute = operation.attributes.get
    require(x.rank == 4, "it is not two-dimensional")
    require(attribute("auto_pad", b"NOTSET") in (b"NOTSET", b"VALID"), "its padding is automatic")
    top, left, bottom, right = attribute("pads", [0] * 4)
    image = build.pad(channels_last(build, x), [[0, 0], [top, bottom], [left, right], [0, 0]])
    options = {"padding": ops.Padding.VALID}
    options |= zip(("stride_h", "stride_w"), attribute("strides", [1, 1]), strict=True)
    options |= zip(("dilation_h", "dilation_w"), attribute("dilations", [1, 1]), strict=True)
    bias = bias or build.constant(np.zeros(weights.static_shape[0]))
    if attribute("group", 1) == x.shape[1] != 1:
        result = build.depthwise_conv2d(
            image, transposed(build, weights, [1, 2, 3, 0]), bias, **options
        )
    else:
        result = build.conv2d(image, channels_last(build, weights), bias, **options)
    return channels_first(build, result)


CONVERTERS: dict[str, Converter] = {"Conv": conv}
