"""Other spellings, for operators that have no good integer kernel as they stand.

Each gives the node's result from other operators. If that has a range, so do the new tensors.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_core import Builder, Declined, Node, OpTable, QParam, Value, ops, require

from .recipe import range_of

_TANH_SATURATES = 5.0
"""From here on, tanh is within 1e-4 of 1."""
_LARGEST_POOLING_FILTER = 25
"""As large as depthwise filters usually get. Each channel needs a copy in the file."""
_FUSED = {operator: activation for activation, operator in ops.ACTIVATION_OPERATORS.items()}

_SPELLINGS: OpTable[Callable[[Builder, Any], Value]] = OpTable()


def respelled(build: Builder, node: Node) -> Value:
    if isinstance(node, ops.Activated) and node.activation is ops.Activation.TANH:
        linear = build.like(node, activation=ops.Activation.NONE)
        return build.tanh(_within(linear, range_of(node.result) and _TANH_SATURATES))
    if spelling := _SPELLINGS.find(node):
        return spelling(build, node)
    raise Declined("it has no other spelling")


def zero_bias(node: ops.Linear) -> Value:
    channels = node.filter.static_shape[node.output_axis]
    return Value.constant(np.zeros(channels), name=f"{node.result.name}_bias")


def _reach(value: Value) -> float | None:
    recorded = range_of(value)
    return recorded and max(map(abs, recorded))


def _within(value: Value, reach: float | None) -> Value:
    value.qparam = None if reach is None else QParam(min=-reach, max=reach)
    return value


@_SPELLINGS.register(ops.Neg)
def _negation(build: Builder, node: ops.Neg) -> Value:
    return build.mul(node.input, -1.0)


@_SPELLINGS.register(ops.Square)
def _square(build: Builder, node: ops.Square) -> Value:
    return build.mul(node.input, node.input)


@_SPELLINGS.register(ops.SquaredDifference)
def _squared_difference(build: Builder, node: ops.SquaredDifference) -> Value:
    square = _reach(node.result)
    difference = _within(build.sub(node.x, node.y), square and math.sqrt(square))
    return build.mul(difference, difference)


@_SPELLINGS.register(ops.Relu, ops.Relu6, ops.ReluN1To1)
def _fused_clamp(build: Builder, node: ops.Unary) -> Value:
    return build.mul(node.input, 1.0, activation=_FUSED[type(node)])


@_SPELLINGS.register(ops.FullyConnected)
def _with_bias(build: Builder, node: ops.FullyConnected) -> Value:
    """The bias's type sets the width of the sums."""
    require(not node.bias, "it has a bias")
    return build.like(node, bias=zero_bias(node))


@_SPELLINGS.register(ops.Mean, ops.Sum)
def _in_two_steps(build: Builder, node: ops.Mean | ops.Sum) -> Value:
    """Each step has fewer terms to add up."""
    *outer, inner = node.axes or (0,)
    require(outer, "it has one axis")
    reach = _reach(node.input)
    if reach and isinstance(node, ops.Sum):
        reach *= node.input.static_shape[inner]
    return build.like(node, _within(build.like(node, axis=[inner]), reach), outer)


@_SPELLINGS.register(ops.AveragePool2D)
def _depthwise(build: Builder, node: ops.AveragePool2D) -> Value:
    """Right only where no window reaches over the border, since padding would count."""
    _, *plane, channels = node.input.shape
    window, strides = (node.filter_h, node.filter_w), (node.stride_h, node.stride_w)
    fits = (
        length and steps and (steps - 1) * stride + size <= length
        for length, steps, stride, size in zip(
            plane, node.result.shape[1:3], strides, window, strict=True
        )
    )
    require(channels and all(fits), "its windows reach over the border")
    require(math.prod(window) <= _LARGEST_POOLING_FILTER, "its filter would be large")
    weights = np.full((1, *window, channels or 0), 1 / math.prod(window))
    return build.depthwise_conv2d(
        node.input,
        weights,
        np.zeros(weights.shape[-1]),
        padding=ops.Padding.VALID,
        stride_h=node.stride_h,
        stride_w=node.stride_w,
        activation=node.activation,
    )


@_SPELLINGS.register(ops.SpaceToBatchND)
def _padded_first(build: Builder, node: ops.SpaceToBatchND) -> Value:
    borders = node.paddings.data
    require(borders.any(), "it pads nothing")
    others = [(0, 0)] * (node.input.rank - len(borders) - 1)
    padded = build.pad(node.input, [(0, 0), *borders.tolist(), *others])
    return build.like(node, input=padded, paddings=np.zeros_like(borders))
