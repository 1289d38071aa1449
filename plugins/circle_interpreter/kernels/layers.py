"""Products, norms and resizes."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, OpTable, ops

from ..hookspecs import Kernel
from .convolutions import plus_bias

kernels: OpTable[Kernel] = OpTable()


@kernels.register(ops.FullyConnected)
def fully_connected(
    node: ops.FullyConnected, x: Array, weights: Array, bias: Array | None = None
) -> Array:
    outputs, depth = weights.shape
    if node.weights_format is ops.WeightsFormat.SHUFFLED16x1FLOAT32:
        weights = weights.reshape(-1, depth, 16).transpose(0, 2, 1).reshape(outputs, depth)
    elif node.weights_format is not ops.WeightsFormat.DEFAULT:
        raise ValueError(f"the weights format {node.weights_format.name} is not supported")
    result = plus_bias(x.reshape(-1, depth) @ weights.T, bias)
    return result.reshape(*x.shape[:-1], outputs) if node.keep_num_dims else result


def matmul(x: Array, y: Array, swap_x: bool, swap_y: bool) -> Array:
    x, y = x.swapaxes(-1, -2) if swap_x else x, y.swapaxes(-1, -2) if swap_y else y
    return np.asarray(_for_blas(x) @ _for_blas(y))


def _for_blas(x: Array) -> Array:
    """Without a contiguous matrix axis, numpy falls back to a loop that is many times slower."""
    return (
        x if x.itemsize in x.strides[-2:] and min(x.strides[-2:]) > 0 else np.ascontiguousarray(x)
    )


@kernels.register(ops.BatchMatMul)
def batch_matmul(node: ops.BatchMatMul, x: Array, y: Array) -> Array:
    return matmul(x, y, node.adj_x, node.adj_y)


@kernels.register(ops.Softmax)
def softmax(node: ops.Softmax, x: Array) -> Any:
    powers = x - x.max(-1, keepdims=True)
    if node.beta != 1:
        powers *= node.beta
    np.exp(powers, out=powers)
    powers /= powers.sum(-1, keepdims=True)
    return powers


@kernels.register(ops.LogSoftmax)
def log_softmax(node: ops.LogSoftmax, x: Array) -> Any:
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


@kernels.register(ops.L2Normalization)
def l2_normalization(node: ops.L2Normalization, x: Array) -> Any:
    return x / np.maximum(np.sqrt(np.square(x).sum(-1, keepdims=True)), node.least_norm)


@kernels.register(ops.LocalResponseNormalization)
def local_response_normalization(node: ops.LocalResponseNormalization, x: Array) -> Any:
    channels = np.arange(x.shape[-1])
    neighbours = abs(channels - channels[:, None]) <= node.radius
    return x * (node.bias + node.alpha * (np.square(x) @ neighbours.astype(x.dtype))) ** -node.beta


@kernels.register(ops.InstanceNorm)
def instance_norm(node: ops.InstanceNorm, x: Array, gamma: Array, beta: Array) -> Any:
    axes, per_channel = ((2,), (-1, 1)) if x.ndim == 3 else ((1, 2), (-1,))
    centred = x - x.mean(axes, keepdims=True)
    deviation = np.sqrt(np.square(centred).mean(axes, keepdims=True) + node.epsilon)
    return centred * (gamma.reshape(per_channel) / deviation) + beta.reshape(per_channel)


@kernels.register(ops.RmsNorm)
def rms_norm(node: ops.RmsNorm, x: Array, gamma: Array) -> Any:
    return x / np.sqrt(np.square(x).mean(-1, keepdims=True) + node.epsilon) * gamma.reshape(-1)


@kernels.register(ops.RoPE)
def rope(node: ops.RoPE, x: Array, sin: Array, cos: Array) -> Any:
    if node.mode is ops.RoPEMode.GPT_NEOX:
        first, second = np.split(x, 2, -1)
        turned = np.concatenate([-second, first], -1)
    else:
        turned = np.stack([-x[..., 1::2], x[..., ::2]], -1).reshape(x.shape)
    return x * cos + turned * sin


def _scale(node: ops.ResizeBilinear | ops.ResizeNearestNeighbor, old: int, new: int) -> Any:
    """In float32, because a runtime's rounding decides which pixel is nearest."""
    corners = node.align_corners and new > 1
    return np.float32(old - corners) / np.float32(new - corners)


@kernels.register(ops.ResizeBilinear)
def resize_bilinear(node: ops.ResizeBilinear, x: Array, size: Array) -> Array:
    centre = 0.5 if node.half_pixel_centers else 0
    for axis, new in zip((1, 2), size.ravel().tolist(), strict=True):
        old = x.shape[axis]
        places = (np.arange(new, dtype=np.float32) + centre) * _scale(node, old, new) - centre
        below = np.floor(places)
        share = (places - below).reshape(-1, *[1] * (3 - axis))
        near, far = (x.take(below.astype(int) + step, axis, mode="clip") for step in (0, 1))
        x = near * (1 - share) + far * share
    return x


@kernels.register(ops.ResizeNearestNeighbor)
def resize_nearest(node: ops.ResizeNearestNeighbor, x: Array, size: Array) -> Array:
    centre = 0.5 if node.half_pixel_centers else 0
    for axis, new in zip((1, 2), size.ravel().tolist(), strict=True):
        places = (np.arange(new, dtype=np.float32) + centre) * _scale(node, x.shape[axis], new)
        nearest = np.floor(places.astype(float) + (0.5 if node.align_corners else 0))
        x = x.take(nearest.astype(int), axis, mode="clip")
    return x
