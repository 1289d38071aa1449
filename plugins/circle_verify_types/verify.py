"""Types, scales and zero points, against the scheme that was asked for or that they suggest."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from circle_core import Array, DType, Node, Value, ops
from circle_quantization.api import (
    Encoding,
    Fault,
    Layer,
    Scheme,
    Tie,
    Verifier,
    is_real,
    same_encoding,
)

_TOLERANCE = 1e-5


class VerifyTypes(Verifier):
    """Checks each tensor's type, the parameters that are fixed or tied, and the scales of biases."""

    name = "verify_types"
    also_known_as = "VerifyQuantizedNodeType, VerifyQuantizedBiasScale"
    subject = "type or parameters"

    def faults(self, node: Node) -> Iterator[Fault]:
        for value in node.values:
            yield from _meaningless_parameters(value)
        scheme, layer = self.recipe.scheme_of(node), self.recipe.layer_of(node)
        if scheme is None:
            return
        if layer and layer.filter.is_stored:
            yield from self.weights(layer.filter, scheme)
        if scheme.activations is None:
            return
        for value in self.activations(node):
            yield from _unlike(value, scheme.activations)
        if layer and layer.bias:
            yield from self.bias(layer, layer.bias, scheme)
        if node.results and node.result.is_quantized:
            yield from self.prescribed(node, scheme)
            yield from self.tied(node, scheme)
        if (
            isinstance(node, ops.Cast)
            and node.result.is_quantized
            and node.out_data_type is not node.result.dtype
        ):
            yield Fault(node.result, f"the type {node.result.dtype}", str(node.out_data_type))

    def activations(self, node: Node) -> list[Value]:
        layer = self.recipe.layer_of(node)
        weights = (layer.bias, layer.filter.is_stored and layer.filter) if layer else ()
        return [value for value in node.values if is_real(value) and value not in weights]

    def weights(self, filter: Value, scheme: Scheme) -> Iterator[Fault]:
        # Other tools mix the widths of filters freely, and runtimes take that.
        is_narrower = filter.is_quantized and filter.dtype.bits < scheme.weights.dtype.bits
        if not is_narrower and not (filter.qparam and filter.qparam.details):
            yield from _unlike(filter, scheme.weights)

    def bias(self, layer: Layer, bias: Value, scheme: Scheme) -> Iterator[Fault]:
        if self.recipe.requested or bias.dtype is not DType.INT32:  # LiteRT takes int32 in int16x8
            yield from _unlike(bias, scheme.bias)
        inputs, weights, own = (_scales(value) for value in (layer.input, layer.filter, bias))
        if inputs.size == 1 and weights.size and bias.dtype.is_integer:
            expected = inputs * weights
            if own.shape != expected.shape or not np.allclose(own, expected, _TOLERANCE, 0):
                yield Fault(
                    bias,
                    f"the scale {_brief(own)}",
                    f"the input's times the filter's, {_brief(expected)}",
                )

    def prescribed(self, node: Node, scheme: Scheme) -> Iterator[Fault]:
        result, rule = node.result, self.recipe.rule_of(node)
        if not (result.qparam and result.qparam.is_per_tensor):
            return
        (scale,), (zero_point,) = result.qparam.scale, result.qparam.zero_point
        if fixed := scheme.fixed_for(node):
            if not math.isclose(scale, fixed[0], rel_tol=_TOLERANCE) or zero_point != fixed[1]:
                yield Fault(result, _parameters(result), f"{fixed[0]:.6g} and {fixed[1]}")
        elif scheme.integer_scales and rule and rule.whole_numbers and not scale.is_integer():
            yield Fault(result, f"the scale {scale:.6g}", "a whole number")

    def tied(self, node: Node, scheme: Scheme) -> Iterator[Fault]:
        tie, rule = self.recipe.tie_of(node), self.recipe.rule_of(node)
        converts_itself = type(node) in scheme.rescales
        if tie is Tie.NONE or not rule or (converts_itself and self.context.target.rescales):
            return
        data = list(self.recipe.data_of(node).values())
        for value in filter(lambda value: value.is_quantized, (*data, *node.results[1:])):
            if same_encoding(value, node.result):
                continue
            # ONE leaves these untied, so its own files may be meant for a backend that rescales.
            if (
                (rule.rescalable or converts_itself)
                and scheme.family == "circle"
                and not self.recipe.requested
            ):
                self.recipe.warn_once(
                    "untied",
                    f"{node} changes its parameters: only a backend that rescales can run it",
                )
            else:
                yield Fault(
                    value,
                    _parameters(value),
                    f"those of {node.result.name!r}, {_parameters(node.result)}",
                )


def _unlike(value: Value, encoding: Encoding) -> Iterator[Fault]:
    if value.dtype is not encoding.dtype:
        yield Fault(value, f"the type {value.dtype}", str(encoding.dtype))
    elif encoding.symmetric and value.qparam and any(value.qparam.zero_point):
        yield Fault(value, f"the zero point {_brief(value.qparam.zero_point)}", "0")


def _meaningless_parameters(value: Value) -> Iterator[Fault]:
    qparam = value.qparam
    if not (qparam and qparam.scale and value.dtype.is_integer):
        return
    scales, (lowest, highest) = _scales(value), value.dtype.limits
    if not np.all(is_sound := (scales > 0) & np.isfinite(scales)):
        yield Fault(value, f"the scale {_brief(scales[~is_sound])}", "a positive number")
    if (
        not lowest
        <= min(qparam.zero_point, default=0)
        <= max(qparam.zero_point, default=0)
        <= highest
    ):
        yield Fault(value, f"the zero point {_brief(qparam.zero_point)}", f"{lowest} to {highest}")


def _scales(value: Value) -> Array:
    return np.array(value.qparam.scale if value.qparam else ())


def _parameters(value: Value) -> str:
    assert value.qparam is not None
    return (
        f"the scale {_brief(value.qparam.scale)} and zero point {_brief(value.qparam.zero_point)}"
    )


def _brief(numbers: Sequence[float] | Array) -> str:
    shown = [f"{number:.6g}" for number in numbers[:3]] + ["..."] * (len(numbers) > 3)
    return ", ".join(shown) or "none"
