"""Types, scales and zero points, against the scheme that was asked for or that they suggest."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator

import numpy as np

from circle_core import DType, Node, Value, ops
from circle_quantization.api import (
    Fault,
    Layer,
    Scheme,
    Tie,
    Verifier,
    is_real,
    same_encoding,
)

from .tensors import brief, meaningless, parameters, scales_of, unlike

_TOLERANCE = 1e-5
"""Scales are float32, and converters round their products in different orders."""


class VerifyTypes(Verifier):
    """Checks each tensor's type, the parameters that are fixed or tied, and the scales of biases."""

    name = "verify_types"
    also_known_as = "VerifyQuantizedNodeType, VerifyQuantizedBiasScale"
    subject = "type or parameters"

    def faults(self, node: Node) -> Iterator[Fault]:
        for value in node.values:
            yield from meaningless(value)
        scheme, layer = self.recipe.scheme_of(node), self.recipe.layer_of(node)
        # A recurrent operator has types of its own for its state and its gates.
        if scheme is None or any(value.is_variable for value in node.values):
            return
        if layer and layer.filter.is_stored and (scheme.activations or self.recipe.requested):
            yield from self.weights(layer.filter, scheme)
        if scheme.activations is None:
            return
        for value in self.activations(node):
            yield from unlike(value, scheme.activations)
        if layer and layer.bias:
            yield from self.bias(layer, layer.bias, scheme)
        if node.results and node.result.is_quantized:
            yield from self.prescribed(node, scheme)
            yield from self.tied(node, scheme)
            if isinstance(node, ops.Cast) and node.out_data_type is not node.result.dtype:
                yield Fault(node.result, f"the type {node.result.dtype}", str(node.out_data_type))

    def activations(self, node: Node) -> list[Value]:
        layer = self.recipe.layer_of(node)
        weights = [layer.bias] if layer else []
        if layer and layer.filter.is_stored:
            weights.append(layer.filter)
        return [value for value in node.values if is_real(value) and value not in weights]

    def weights(self, filter: Value, scheme: Scheme) -> Iterator[Fault]:
        # Other tools mix the widths of filters freely, and runtimes take that.
        is_narrower = filter.is_quantized and filter.dtype.bits < scheme.weights.dtype.bits
        if not is_narrower and not (filter.qparam and filter.qparam.details):
            yield from unlike(filter, scheme.weights)

    def bias(self, layer: Layer, bias: Value, scheme: Scheme) -> Iterator[Fault]:
        if self.recipe.requested or bias.dtype is not DType.INT32:  # LiteRT takes int32 in int16x8
            yield from unlike(bias, scheme.bias)
        inputs, weights, own = (scales_of(value) for value in (layer.input, layer.filter, bias))
        if inputs.size == 1 and weights.size and bias.dtype.is_integer:
            expected = inputs * weights
            if own.shape != expected.shape or not np.allclose(own, expected, _TOLERANCE, 0):
                yield Fault(
                    bias,
                    f"the scale {brief(own)}",
                    f"the input's times the filter's, {brief(expected)}",
                )

    def prescribed(self, node: Node, scheme: Scheme) -> Iterator[Fault]:
        result, rule = node.result, self.recipe.rule_of(node)
        if not (result.qparam and result.qparam.is_per_tensor):
            return
        (scale,), (zero_point,) = result.qparam.scale, result.qparam.zero_point
        if fixed := scheme.fixed_for(node):
            if not math.isclose(scale, fixed[0], rel_tol=_TOLERANCE) or zero_point != fixed[1]:
                yield Fault(result, parameters(result), f"{fixed[0]:.6g} and {fixed[1]}")
        elif scheme.integer_scales and rule and rule.whole_numbers and not scale.is_integer():
            yield Fault(result, f"the scale {scale:.6g}", "a whole number")

    def tied(self, node: Node, scheme: Scheme) -> Iterator[Fault]:
        tie, rule = self.recipe.tie_of(node), self.recipe.rule_of(node)
        converts_itself = type(node) in scheme.rescales
        if tie is Tie.NONE or not rule or (converts_itself and self.context.target.rescales):
            return
        # ONE leaves these untied, so its own files may be meant for a backend that rescales.
        is_from_one = scheme.family == "circle" and not self.recipe.requested
        is_excused = is_from_one and (rule.rescalable or converts_itself)
        data = [value for value in self.recipe.data_of(node).values() if value.is_quantized]
        used = [value for value in node.results if value.is_quantized and value.users]
        leaders, followers = (data, used) if Tie.FORWARD in tie else (used, data)
        for leader, value in itertools.product(leaders[:1], followers):
            if same_encoding(value, leader):
                continue
            if is_excused:
                self.recipe.warn_once("untied", f"{node} needs a backend that rescales")
            else:
                expected = f"those of {leader.name!r}, {parameters(leader)}"
                yield Fault(value, parameters(value), expected)
