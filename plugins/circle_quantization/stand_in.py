"""A node as quantization would leave it, to ask the target about."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from circle_core import DType, Node, QParam, Target, Value, ops

from .encoding import Encoding
from .rules import Rule, is_real
from .scheme import Scheme


def stand_in(
    node: Node, rule: Rule, scheme: Scheme | None, qparams: Mapping[Value, QParam] | None = None
) -> Node:
    """A twin with the scheme's types, or with float32. Scales that `qparams` lacks are NaN."""
    activations = scheme.activations if scheme else None
    twins = {value: _retyped(value, activations) for value in node.values}
    if scheme and (layer := rule.layer(node)) and layer.filter.is_constant:
        channels = layer.filter.static_shape[layer.axis] if scheme.per_channel else 1
        twins[layer.filter] = _retyped(layer.filter, scheme.weights, channels, layer.axis)
        if layer.bias and scheme.activations:
            twins[layer.bias] = _retyped(layer.bias, scheme.bias, channels)
    for value, qparam in (qparams or {}).items():
        twin = twins[value] = twins[value].copy()
        channels, axis = (len(twin.qparam.scale), twin.qparam.axis) if twin.qparam else (1, 0)
        twin.qparam = qparam.replace(
            scale=qparam.scale * channels, zero_point=qparam.zero_point * channels, axis=axis
        )
    operands = [value and twins[value] for value in node.operands]
    return type(node)(operands, [twins[value] for value in node.results], **node.options)


def is_faster_dequantized(node: Node, rule: Rule, target: Target) -> bool:
    """Whether it has floats and integer weights, which the delegate had better widen as it loads."""
    layer = rule.layer(node)
    if not (target.delegate and layer and layer.filter.is_constant and layer.filter.is_quantized):
        return False
    widening = ops.Dequantize([layer.filter], [Value(DType.FLOAT32, layer.filter.shape)])
    return (
        layer.input.dtype is DType.FLOAT32
        and target.cost(node) > target.cost(stand_in(node, rule, None))
        and target.delegate.supports(widening)
    )


def _retyped(value: Value, encoding: Encoding | None, channels: int = 1, axis: int = 0) -> Value:
    dtype = encoding.dtype if encoding else DType.FLOAT32
    if not is_real(value) or value.dtype is dtype:
        return value
    qparam = QParam([math.nan] * channels, [0] * channels, axis) if encoding else None
    if value.is_constant:
        return value.derive(np.zeros_like, dtype=dtype, qparam=qparam)
    return Value(dtype, value.shape if value.has_rank else None, value.name, qparam=qparam)
