"""Convolutions and pools: the operators that slide a window over their input."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import Array, OpTable, ops
from circle_inference.api import Window, windows

from ..hookspecs import Kernel

_PATCH_BYTES = 1 << 22
"""How much of a convolution's patches is laid out at a time, so that it stays in the cache."""
_FEW_CHANNELS = 32
"""Up to this, a numpy loop over the channels spends most of its time starting."""

kernels: OpTable[Kernel] = OpTable()


def patches(
    node: ops.Conv2D | ops.DepthwiseConv2D | ops.Pool2D, x: Array, fill: float = 0
) -> Array:
    """What each of the node's windows sees of `x`, as a read-only view [N, H, W, KH, KW, C]."""
    return slide(x, windows(node), fill)


def slide(x: Array, sliding: Sequence[Window], fill: float = 0) -> Array:
    """From [N, *space, C], the view [N, *positions, *offsets, C]. The padding holds `fill`."""
    batch, *space, channels = x.shape
    pairs = list(zip(sliding, space, strict=True))
    borders = [window.borders(length) for window, length in pairs]
    if any(before or after for before, after in borders):
        x = _with_borders(x, borders, fill)
    x = np.ascontiguousarray(x)
    positions = [max(window.steps(length) or 0, 0) for window, length in pairs]
    steps = list(zip(sliding, x.strides[1:-1], strict=True))
    shape = (batch, *positions, *[window.size for window in sliding], channels)
    strides = (
        x.strides[0],
        *[window.stride * step for window, step in steps],
        *[window.dilation * step for window, step in steps],
        x.itemsize,
    )
    view: Array = np.ndarray(shape, x.dtype, x, 0, strides)
    view.setflags(write=False)
    return view


def _with_borders(x: Array, borders: Sequence[tuple[int, int]], fill: float) -> Array:
    """What `np.pad` does, in a fraction of its time."""
    batch, *space, channels = x.shape
    pairs = list(zip(borders, space, strict=True))
    size = [sum(border) + length for border, length in pairs]
    padded = np.empty((batch, *size, channels), x.dtype)
    for axis, ((before, _), length) in enumerate(pairs, 1):
        along = padded.swapaxes(0, axis)
        along[:before] = along[before + length :] = fill
    padded[:, *[slice(before, before + length) for (before, _), length in pairs]] = x
    return padded


def plus_bias(result: Array, bias: Array | None) -> Array:
    """Adds in place."""
    if bias is None or not bias.size:
        return result
    if result.ndim == 4 and 1 < bias.size <= _FEW_CHANNELS and result.flags.c_contiguous:
        rows = result.reshape(-1, result.shape[2] * result.shape[3])
        rows += bias.reshape(1, -1).repeat(result.shape[2], 0).ravel()
    else:
        result += bias.reshape(-1)
    return result


def _convolve(seen: Array, matrix: Array) -> Array:
    """Multiplies each of the `patches` with a matrix [offsets * C, O]."""
    positions = seen.shape[: seen.ndim // 2]
    depth = math.prod(seen.shape[len(positions) :])
    result = np.empty((*positions, matrix.shape[1]), np.result_type(seen, matrix))
    pieces: Sequence[Any] = [...]
    if seen.nbytes > _PATCH_BYTES and not seen.flags.c_contiguous:
        rows = max(1, _PATCH_BYTES // seen[0, 0].nbytes)
        starts = itertools.product(range(len(seen)), range(0, seen.shape[1], rows))
        pieces = [(sample, slice(row, row + rows)) for sample, row in starts]
    for piece in pieces:
        columns = np.ascontiguousarray(seen[piece].reshape(-1, depth))
        np.matmul(columns, matrix, out=result[piece].reshape(-1, matrix.shape[1]))
    return result


@kernels.register(ops.Conv2D)
def conv(node: ops.Conv2D, x: Array, weights: Array, bias: Array | None = None) -> Array:
    seen = patches(node, x)
    matrix = weights.reshape(len(weights), -1).T
    groups = x.shape[-1] // weights.shape[-1]
    if groups == 1:
        return plus_bias(_convolve(seen, matrix), bias)
    parts = map(_convolve, np.split(seen, groups, -1), np.split(matrix, groups, -1))
    return plus_bias(np.concatenate(list(parts), -1), bias)


def _windows_3d(node: ops.Convolution3D, weights: Array) -> list[Window]:
    return [
        Window(size, node.options[f"stride_{axis}"], node.options[f"dilation_{axis}"], node.padding)
        for size, axis in zip(weights.shape[:3], "dhw", strict=True)
    ]


@kernels.register(ops.Conv3D)
def conv_3d(node: ops.Conv3D, x: Array, weights: Array, bias: Array | None = None) -> Array:
    seen = slide(x, _windows_3d(node, weights))
    return plus_bias(_convolve(seen, weights.reshape(-1, weights.shape[-1])), bias)


@kernels.register(ops.DepthwiseConv2D)
def depthwise(
    node: ops.DepthwiseConv2D, x: Array, weights: Array, bias: Array | None = None
) -> Array:
    multiplier = weights.shape[-1] // x.shape[-1]
    seen = patches(node, x.repeat(multiplier, -1) if multiplier > 1 else x)
    batch, rows, columns, height, width, channels = seen.shape
    if node.stride_w > 1 and channels > _FEW_CHANNELS:
        return plus_bias(np.einsum("nhwijc,ijc->nhwc", seen, weights[0]), bias)
    # Whole rows make einsum's inner loop long. Without a stride, joining them copies nothing.
    joined = seen.transpose(0, 1, 3, 4, 2, 5).reshape(
        batch, rows, height, width, columns * channels
    )
    sums = np.einsum("nhijx,ijx->nhx", joined, np.tile(weights[0], columns))
    return plus_bias(sums.reshape(batch, rows, columns, channels), bias)


def _scatter(x: Array, weights: Array, sliding: Sequence[Window], space: Sequence[int]) -> Array:
    """A transposed convolution to [N, *space, O], with weights [*offsets, O, I]."""
    batch, *positions, depth = x.shape
    axes = list(zip(sliding, positions, space, strict=True))
    reaches = [(count - 1) * window.stride + 1 for window, count, _ in axes]
    starts = [window.borders(length)[0] for window, _, length in axes]
    size = [
        max(reach + (window.size - 1) * window.dilation, start + length)
        for (window, _, length), reach, start in zip(axes, reaches, starts, strict=True)
    ]
    canvas = np.zeros((batch, *size, weights.shape[-2]), np.result_type(x, weights))
    for offsets in np.ndindex(weights.shape[:-2]):
        place = (
            slice(offset * window.dilation, offset * window.dilation + reach, window.stride)
            for offset, window, reach in zip(offsets, sliding, reaches, strict=True)
        )
        touched = canvas[:, *place]
        touched += (x.reshape(-1, depth) @ weights[offsets].T).reshape(touched.shape)
    return canvas[:, *map(slice, starts, np.add(starts, space))]


@kernels.register(ops.TransposeConv)
def transpose_conv(
    node: ops.TransposeConv, shape: Array, weights: Array, x: Array, bias: Array | None = None
) -> Array:
    _, *space, _ = shape.tolist()
    return plus_bias(_scatter(x, weights.transpose(1, 2, 0, 3), windows(node), space), bias)


@kernels.register(ops.Conv3DTranspose)
def transpose_conv_3d(
    node: ops.Conv3DTranspose, shape: Array, weights: Array, x: Array, bias: Array | None = None
) -> Array:
    _, *space, _ = shape.tolist()
    return plus_bias(_scatter(x, weights, _windows_3d(node, weights), space), bias)


def _pooled(combine: np.ufunc, seen: Array) -> Array:
    """Combines the elements of each window."""
    _, rows, columns, height, width, _ = seen.shape
    if height * width > rows * columns:
        return np.asarray(combine.reduce(seen, (3, 4)))
    offsets = np.ndindex(height, width)
    result = seen[:, :, :, *next(offsets)].copy()
    for i, j in offsets:
        combine(result, seen[:, :, :, i, j], out=result)
    return result


def lowest(x: Array) -> float:
    return -math.inf if x.dtype.kind == "f" else np.iinfo(x.dtype).min


@kernels.register(ops.MaxPool2D)
def max_pool(node: ops.Pool2D, x: Array) -> Array:
    return _pooled(np.maximum, patches(node, x, lowest(x)))


@kernels.register(ops.AveragePool2D)
def average_pool(node: ops.Pool2D, x: Array) -> Array:
    """The padding doesn't count."""
    sums = _pooled(np.add, patches(node, x))
    if node.padding is ops.Padding.VALID:
        return sums / (node.filter_h * node.filter_w)
    return np.asarray(sums / _pooled(np.add, patches(node, np.ones_like(x[:1, :, :, :1]))))


@kernels.register(ops.L2Pool2D)
def l2_pool(node: ops.Pool2D, x: Array) -> Array:
    return np.asarray(np.sqrt(average_pool(node, x * x)))
