"""The layers that can absorb a scale or a shift, and the constants with which they do."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from circle_core import Array, DType, Node, OpTable, Value, ops, require
from circle_inference.api import windows

from .affine import MAX_SCALE, Affine, as_float32, only_along
from .crossing import regroup

SMALL_BYTES = 1 << 14
"""A constant up to this size is worth a copy, if that saves an operator."""
SPARE_ELEMENTS = 256

Constants = dict[str, Value]
"""New constants for a node, by the names of its operands."""


class Layer(NamedTuple):
    """Which operands multiply and add, and the axis of the weights that has the result's channels."""

    weights: str
    bias: str | None
    output_axis: int


LAYERS = OpTable(
    {
        ops.Conv2D: Layer("filter", "bias", 0),
        ops.DepthwiseConv2D: Layer("filter", "bias", 3),
        ops.TransposeConv: Layer("filter", "bias", 0),
        ops.FullyConnected: Layer("filter", "bias", 0),
        ops.Conv3D: Layer("filter", "bias", 4),
        ops.Conv3DTranspose: Layer("filter", "bias", 3),
        ops.InstanceNorm: Layer("gamma", "beta", 0),
        ops.RmsNorm: Layer("gamma", None, 0),
    }
)

Linear = ops.Conv2D | ops.DepthwiseConv2D | ops.TransposeConv | ops.FullyConnected
"""The layers that can absorb what comes before them too."""


def is_cheap_to_change(constant: Value) -> bool:
    """False if the file would hold large weights twice."""
    return constant.stored_bytes <= SMALL_BYTES or not constant.is_shared


def require_no_swelling(*arrays: Array) -> None:
    """Declines if arithmetic on these would broadcast them to something large."""
    size = math.prod(np.broadcast_shapes(*(array.shape for array in arrays)))
    require(
        size <= max(SPARE_ELEMENTS, *(array.size for array in arrays)), "a constant would swell"
    )


def float_constant(value: Value) -> Value:
    require(value.is_constant and value.dtype is DType.FLOAT32, "it needs a float32 constant")
    return value


def absorb_after(node: Node, affine: Affine) -> Constants:
    """layer(x, W, b) * s + t  =  layer(x, W * s, b * s + t)"""
    layer = LAYERS[type(node)]
    is_sequence_norm = isinstance(node, ops.InstanceNorm) and node.result.rank == 3
    channel_axis = 1 if is_sequence_norm else node.result.rank - 1
    per_channel = affine.map(lambda array: only_along(array, [channel_axis]).ravel())
    weights: Value = getattr(node, layer.weights)
    constants = {}
    if affine.scales:
        later_axes = weights.rank - 1 - layer.output_axis
        scale = per_channel.scale.reshape(-1, *[1] * later_axes)
        is_vector = isinstance(node, ops.InstanceNorm | ops.RmsNorm)
        require(not is_vector or weights.rank <= 1, "gamma is not a vector")
        constants[layer.weights] = scaled(weights, scale)
    if layer.bias is None:
        require(not affine.shifts, f"{node} has no bias")
    elif (bias := getattr(node, layer.bias)) or affine.shifts:
        channels = node.result.shape[channel_axis]
        require(channels, "the number of channels is unknown")
        old = float_constant(bias).data.ravel() if bias else np.zeros(1)
        constants[layer.bias] = _vector(
            np.broadcast_to(per_channel.apply(old), channels or 0), bias
        )
    return constants


def absorb_before(node: Linear, affine: Affine) -> Constants:
    """layer(x * s + t, W, b)  =  layer(x, W * s, b + W @ t)"""
    scale, shift = affine.map(lambda array: along_inputs(node, array))
    constants = {}
    if affine.scales:
        constants["filter"] = scaled(node.filter, scale)
    if affine.shifts:
        old = float_constant(node.bias).data.ravel() if node.bias else 0
        constants["bias"] = _vector(as_float32(old + response(node, shift)), node.bias)
    return constants


def along_inputs(node: Linear, array: Array) -> Array:
    """Numbers for the channels of the layer's input, shaped to combine with its filter."""
    filter_shape = node.filter.static_shape
    if isinstance(node, ops.FullyConnected):
        array = regroup(array, node.input.shape, (None, filter_shape[1]))
    vector = only_along(array, [array.ndim - 1]).ravel()
    if vector.size in (1, filter_shape[-1]):
        return vector
    if isinstance(node, ops.DepthwiseConv2D):
        return vector.repeat(filter_shape[-1] // vector.size)
    groups = vector.reshape(-1, 1, 1, filter_shape[-1])
    return groups.repeat(filter_shape[0] // len(groups), axis=0)


def response(node: Linear, shift: Array) -> Array:
    """What a shift of the input, as `along_inputs` gives it, adds to each channel of the result."""
    require(not _sees_borders(node), f"the padding of {node} would not be shifted")
    axes = tuple(set(range(node.filter.rank)) - {LAYERS[type(node)].output_axis})
    sums: Array = float_constant(node.filter).scan(lambda w: (w * shift).sum(axes, np.float64))
    return sums


def scaled(weights: Value, scale: Array) -> Value:
    require((np.abs(scale) <= MAX_SCALE).all(), "the weights could overflow")
    shape = np.broadcast_shapes(float_constant(weights).static_shape, scale.shape)
    return weights.derive(lambda array: array * scale, shape=shape)


def _vector(numbers: Any, old: Value | None) -> Value:
    return Value.constant(np.array(numbers), DType.FLOAT32, old.name if old else "")


def _sees_borders(node: Linear) -> bool:
    if isinstance(node, ops.FullyConnected):
        return False
    if isinstance(node, ops.TransposeConv):
        return True
    return node.padding is ops.Padding.SAME and any(window.size > 1 for window in windows(node))
