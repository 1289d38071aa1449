"""The layers that can absorb a scale or a shift, and the constants with which they do."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from circle_core import Array, DType, Node, OpTable, Value, ops, require
from circle_inference.api import windows

from .affine import MAX_SCALE, Affine, as_float32, magnitude, only_along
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
    size = np.broadcast(*arrays).size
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
    affine = affine.map(lambda array: only_along(array, [channel_axis]).ravel())
    constants = {}
    if affine.scales:
        weights: Value = getattr(node, layer.weights)
        require(layer.weights != "gamma" or weights.rank <= 1, "gamma is not a vector")
        later_axes = weights.rank - 1 - layer.output_axis
        constants[layer.weights] = scaled(weights, affine.scale.reshape(-1, *[1] * later_axes))
    if layer.bias is None:
        require(not affine.shifts, "the layer has no bias")
    elif bias := getattr(node, layer.bias):
        constants[layer.bias] = _vector(affine.apply(float_constant(bias).data.ravel()), bias)
    elif affine.shifts:
        channels = getattr(node, layer.weights).static_shape[layer.output_axis]
        constants[layer.bias] = _vector(affine.apply(np.zeros(channels)), None)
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
    require(not _sees_borders(node), "the padding would not be shifted")
    axes = tuple(set(range(node.filter.rank)) - {LAYERS[type(node)].output_axis})
    sums: Array = float_constant(node.filter).scan(lambda w: (w * shift).sum(axes, np.float64))
    return sums


def scaled(weights: Value, scale: Array) -> Value:
    require(magnitude(scale) <= MAX_SCALE, "the weights could overflow")
    shape = np.broadcast_shapes(float_constant(weights).static_shape, scale.shape)
    return weights.derive(lambda array: array * scale, shape=shape)


def _vector(numbers: Array, old: Value | None) -> Value:
    return Value.constant(numbers, DType.FLOAT32, old.name if old else "")


def _sees_borders(node: Linear) -> bool:
    if isinstance(node, ops.FullyConnected):
        return False
    if isinstance(node, ops.TransposeConv):
        return True
    return node.padding is ops.Padding.SAME and any(window.size > 1 for window in windows(node))
