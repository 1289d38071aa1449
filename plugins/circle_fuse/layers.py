"""The layers that can absorb a scale or a shift, and the constants with which they do."""

from __future__ import annotations

import numpy as np

from circle_core import Array, DType, Value, ops, require

from .affine import MAX_SCALE, Affine, as_float32, magnitude, only_along
from .crossing import regroup

SMALL_BYTES = 1 << 14
"""A constant up to this size is worth a copy, if that saves an operator."""
SPARE_ELEMENTS = 256

Constants = dict[str, Value]
"""New constants for a node, by the names of its operands."""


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


def absorb_after(node: ops.Weighted, affine: Affine) -> Constants:
    """layer(x, W, b) * s + t  =  layer(x, W * s, b * s + t)"""
    affine = affine.map(lambda array: only_along(array, [node.channel_axis]).ravel())
    weights: Value = getattr(node, node.weights_name)
    constants = {}
    if affine.scales:
        require(weights.rank <= 1 or not isinstance(node, ops.Normalization), "gamma is no vector")
        later_axes = weights.rank - 1 - node.output_axis
        constants[node.weights_name] = scaled(weights, affine.scale.reshape(-1, *[1] * later_axes))
    if node.bias_name is None:
        require(not affine.shifts, "the layer has no bias")
    elif bias := getattr(node, node.bias_name):
        constants[node.bias_name] = _vector(affine.apply(float_constant(bias).data.ravel()), bias)
    elif affine.shifts:
        zeros = np.zeros(weights.static_shape[node.output_axis])
        constants[node.bias_name] = _vector(affine.apply(zeros), None)
    return constants


def absorb_before(node: ops.Linear, affine: Affine) -> Constants:
    """layer(x * s + t, W, b)  =  layer(x, W * s, b + W @ t)"""
    scale, shift = affine.map(lambda array: along_inputs(node, array))
    constants = {}
    if affine.scales:
        constants["filter"] = scaled(node.filter, scale)
    if affine.shifts:
        old = float_constant(node.bias).data.ravel() if node.bias else 0
        constants["bias"] = _vector(as_float32(old + response(node, shift)), node.bias)
    return constants


def along_inputs(node: ops.Linear, array: Array) -> Array:
    """Numbers for the channels of the layer's input, shaped to combine with its filter."""
    if isinstance(node, ops.FullyConnected):  # it cuts its input into rows of the filter's length
        array = regroup(array, node.input.shape, (None, node.filter.static_shape[1]))
    return node.along_inputs(only_along(array, [array.ndim - 1]).ravel())


def response(node: ops.Linear, shift: Array) -> Array:
    """What a shift of the input, as `along_inputs` gives it, adds to each channel of the result."""
    require(not node.sees_borders, "the padding would not be shifted")
    axes = tuple(set(range(node.filter.rank)) - {node.output_axis})
    sums: Array = float_constant(node.filter).scan(lambda w: (w * shift).sum(axes, np.float64))
    return sums


def scaled(weights: Value, scale: Array) -> Value:
    require(magnitude(scale) <= MAX_SCALE, "the weights could overflow")
    shape = np.broadcast_shapes(float_constant(weights).static_shape, scale.shape)
    return weights.derive(lambda array: array * scale, shape=shape)


def _vector(numbers: Array, old: Value | None) -> Value:
    return Value.constant(numbers, DType.FLOAT32, old.name if old else "")
