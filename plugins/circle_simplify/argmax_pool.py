"""TensorFlow's MaxPoolWithArgmax in builtin operators."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Builder, Declined, DType, Value, ops, require
from circle_inference.api import windows


def max_pool_with_argmax(
    build: Builder, x: Value, options: dict[str, Any], index_type: DType
) -> tuple[Value, Value]:
    require(x.dtype is DType.FLOAT32 and x.rank == 4, "the input is no float32 image")
    require(index_type in (DType.INT32, DType.INT64), f"the indices are {index_type}")
    pool = _max_pool(build, x, options)
    indices = _argmax(build, pool, index_type)
    if options.get("include_batch_in_index") and x.shape[0] != 1:
        batch = x.static_shape[0]
        indices = build.add(indices, np.arange(batch).reshape(-1, 1, 1, 1) * (x.size // batch))
    return pool.result, indices


def _max_pool(build: Builder, x: Value, options: dict[str, Any]) -> ops.MaxPool2D:
    match options:
        case {
            "ksize": (1, int(filter_h), int(filter_w), 1),
            "strides": (1, int(stride_h), int(stride_w), 1),
            "padding": "SAME" | "VALID" as padding,
        }:
            return build.node(
                ops.MaxPool2D,
                x,
                padding=ops.Padding[padding],
                filter_h=filter_h,
                filter_w=filter_w,
                stride_h=stride_h,
                stride_w=stride_w,
            )
    raise Declined("its options are not those of a pool over height and width")


def _argmax(build: Builder, pool: ops.MaxPool2D, index_type: DType) -> Value:
    """`(row * width + column) * channels + channel` of each maximum, in exact integers."""
    x, (down, across) = pool.input, windows(pool)
    height, width, channels = _image_shape(x)
    rows, columns, _ = _image_shape(pool.result)
    (top, bottom), (left, right) = down.borders(height), across.borders(width)
    if top or bottom or left or right:
        paddings = [[0, 0], [top, bottom], [left, right], [0, 0]]
        x = build.pad_v2(x, paddings, np.finfo(np.float32).min)

    # A one-hot filter lays each window out along the channels, where ArgMax can search it.
    area = down.size * across.size
    one_hot = np.tile(np.eye(area), channels).reshape(1, down.size, across.size, -1)
    laid_out = build.depthwise_conv2d(
        x,
        one_hot,
        np.zeros(channels * area),
        padding=ops.Padding.VALID,
        stride_h=down.stride,
        stride_w=across.stride,
    )
    place = build.arg_max(build.reshape(laid_out, [-1, area]), 1)
    place = build.reshape(place, [-1, rows, columns, channels])

    def flat(row: Any, column: Any) -> Any:
        return np.add.outer(row * width, column) * channels

    in_window = flat(np.arange(down.size), np.arange(across.size)).ravel()
    corners = flat(np.arange(rows) * down.stride - top, np.arange(columns) * across.stride - left)
    indices = build.add(
        build.gather(build.constant(in_window, index_type), place), corners[..., None]
    )
    return build.add(indices, np.arange(channels)) if channels > 1 else indices


def _image_shape(images: Value) -> tuple[int, int, int]:
    match images.shape:
        case (_, int(height), int(width), int(channels)):
            return height, width, channels
    raise Declined("only the batch may be dynamic")
