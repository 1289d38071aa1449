"""The layers that can absorb a scale or a shift, and the constants with which they do."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Declined, DType, QParam, Rounding, Value, ops, require

from .affine import Affine, as_float32, only_along
from .crossing import regroup
from .limits import MAX_SCALE, Limits, magnitude, require_moderate

Constants = dict[str, Value]
"""New constants for a node, by the names of its operands."""


def float_constant(value: Value) -> Value:
    require(value.is_constant and value.dtype is DType.FLOAT32, "it needs a float32 constant")
    return value


def absorb_after(node: ops.Weighted, affine: Affine, limits: Limits) -> Constants:
    """layer(x, W, b) * s + t  =  layer(x, W * s, b * s + t)"""
    affine = affine.map(lambda array: only_along(array, [node.channel_axis]).ravel())
    weights: Value = getattr(node, node.weights_name)
    constants = {}
    if affine.scales:
        require(weights.rank <= 1 or not isinstance(node, ops.Normalization), "gamma is no vector")
        scale = affine.scale.reshape(-1, *[1] * (weights.rank - 1 - node.output_axis))
        if isinstance(node, ops.Linear):
            limits.check_spread(affine.scale, channel_axis=0)
        constants[node.weights_name] = scaled(weights, scale)
    if node.bias_name is None:
        require(not affine.shifts, "the layer has no bias")
    elif (bias := getattr(node, node.bias_name)) or affine.shifts:
        channels = weights.static_shape[node.output_axis] if bias is None else 0
        old = float_constant(bias).data.ravel() if bias else np.zeros(channels)
        # A scale alone changes no sum: the layer's has had the bias in it all along.
        new = affine.apply_to_term(old) if affine.shifts else affine.apply(old)
        constants[node.bias_name] = _vector(new, bias)
    return constants


def absorb_before(node: ops.Linear, affine: Affine, limits: Limits) -> Constants:
    """layer(x * s + t, W, b)  =  layer(x, W * s, b + W @ t)"""
    scale, shift = affine.map(lambda array: along_inputs(node, array))
    constants = {}
    if affine.scales:
        aligned = scale.reshape((1,) * (node.filter.rank - scale.ndim) + scale.shape)
        limits.check_spread(aligned, node.output_axis)
        constants["filter"] = scaled(node.filter, scale)
    if affine.shifts:
        old = float_constant(node.bias).data.ravel() if node.bias else 0
        constants["bias"] = _vector(as_float32(old + response(node, shift, limits)), node.bias)
    return constants


def requantized_bias(layer: ops.FullyConnected, t: Value) -> Value:
    """The bias plus `t`, in the units of the layer's accumulator."""
    x, channels = layer.input.qparam, layer.filter.static_shape[0]
    if not (x and x.is_per_tensor and layer.filter.qparam):
        raise Declined("the layer is not quantized")
    unit = np.broadcast_to(np.multiply(x.scale, layer.filter.qparam.scale), channels)
    total = np.zeros(channels)
    for term in filter(None, [t, layer.bias]):
        if not (term.is_quantized and term.qparam):
            raise Declined(f"{term.name!r} is not quantized")
        scale, zero_point = term.qparam.broadcast(term.rank)
        real = (term.data - zero_point) * scale.astype(np.float64)
        require(term.rank <= layer.result.rank, "the constant raises the rank")
        total += only_along(real, [term.rank - 1]).ravel()
    steps = np.divide(total, unit, out=np.zeros(channels), where=unit != 0)
    dtype = layer.bias.dtype if layer.bias else DType.INT64
    require((np.abs(steps) < dtype.limits[1]).all(), "the bias would overflow")
    return Value.constant(Rounding.HALF_AWAY(steps), dtype, qparam=QParam(unit, [0] * channels))


def along_inputs(node: ops.Linear, array: Array) -> Array:
    """Numbers for the channels of the layer's input, shaped to combine with its filter."""
    if isinstance(node, ops.FullyConnected):  # it cuts its input into rows of the filter's length
        array = regroup(array, node.input.shape, (None, node.filter.static_shape[1]))
    return node.along_inputs(only_along(array, [array.ndim - 1]).ravel())


def response(node: ops.Linear, shift: Array, limits: Limits) -> Array:
    """What a shift of the input, as `along_inputs` gives it, adds to each channel of the result."""
    require(not node.sees_borders, "the padding would not be shifted")
    axes = tuple(set(range(node.filter.rank)) - {node.output_axis})

    def totals(weights: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):  # what overflows is declined below
            terms = weights * shift
            return terms.sum(axes, np.float64), np.square(terms, out=terms).sum(axes, np.float64)

    sums, squares = float_constant(node.filter).scan(totals)
    require_moderate(shift, sums)
    limits.check_offset(np.sqrt(squares))  # the terms' errors add up, even if the terms cancel
    return as_float32(sums)


def scaled(weights: Value, scale: Array) -> Value:
    require(magnitude(scale) <= MAX_SCALE, "the weights could overflow")
    shape = np.broadcast_shapes(float_constant(weights).static_shape, scale.shape)
    return weights.derive(lambda array: array * scale, shape=shape)


def _vector(numbers: Array, old: Value | None) -> Value:
    return Value.constant(numbers, DType.FLOAT32, old.name if old else "")
