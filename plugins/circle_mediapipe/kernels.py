"""A kernel for the original operator, by which `--check` judges its rewrite."""

from __future__ import annotations

import struct

import numpy as np

from circle_core import Array, ops


def transpose_conv_bias(node: ops.Custom, x: Array, weights: Array, bias: Array) -> Array:
    """Each pixel adds the filter to a canvas, whose middle is the result."""
    if len(node.custom_options) < struct.calcsize("<3i"):
        raise ValueError("its options are too short")
    _, stride_w, stride_h = struct.unpack_from("<3i", node.custom_options)
    (batch, rows, columns, _), (channels, filter_h, filter_w, _) = x.shape, weights.shape
    _, height, width, _ = node.result.static_shape
    reach_h, reach_w = (rows - 1) * stride_h + 1, (columns - 1) * stride_w + 1
    full_h, full_w = max(reach_h + filter_h - 1, height), max(reach_w + filter_w - 1, width)
    canvas = np.zeros((batch, full_h, full_w, channels), x.dtype)
    for i, j in np.ndindex(filter_h, filter_w):
        canvas[:, i : i + reach_h : stride_h, j : j + reach_w : stride_w] += x @ weights[:, i, j].T
    top, left = (full_h - height) // 2, (full_w - width) // 2
    return np.asarray(canvas[:, top : top + height, left : left + width] + bias)
