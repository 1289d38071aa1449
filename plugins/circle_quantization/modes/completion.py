"""Makes a whole quantized graph of one in which only some tensors have parameters."""

from __future__ import annotations

import attrs

from circle_core import DType, Graph, Node, QParam, Tie, Value, ops

from ..constants import dequantized, encoded, quantized_bias, quantized_like
from ..conversions import convert_after, insert_conversion, same_encoding
from ..encoding import Encoding
from ..recipe import Recipe, is_float_activation
from ..rules import Rule
from ..scheme import Scheme


@attrs.frozen
class Completion:
    """Parameters that are there stay, since they were trained; a conversion makes them fit."""

    graph: Graph
    recipe: Recipe

    def run(self) -> None:
        for node in self.graph:
            if node.results and is_float_activation(node.result):
                self.derive_results(node)
        for node in reversed(self.graph):
            if Tie.BACKWARD in self.recipe.tie_of(node) and node.result.is_quantized:
                for value in filter(is_float_activation, self.recipe.data_of(node).values()):
                    if value.sole_user is node:
                        value.dtype, value.qparam = node.result.dtype, node.result.qparam
        for node in self.graph:
            if not isinstance(node, ops.Quantize | ops.Dequantize) and node.results:
                self.settle(node)

    def derive_results(self, node: Node) -> None:
        """Quantizes float results whose parameters follow from the operands'."""
        data = list(self.recipe.data_of(node).values())
        if not data or not all(value.qparam and value.qparam.is_per_tensor for value in data):
            return
        dtype, qparams = data[0].dtype, [value.qparam for value in data if value.qparam]
        scheme = self.recipe.scheme_for_type(dtype)
        is_int16 = all(value.dtype is DType.INT16 for value in data)
        if Tie.FORWARD in self.recipe.tie_of(node) or isinstance(node, ops.View):
            qparam = qparams[0]
        elif is_int16 and isinstance(node, ops.Neg | ops.Concatenation):
            qparam = max(qparams, key=lambda each: each.scale)
        elif is_int16 and isinstance(node, ops.Mul) and node.x is node.y:
            qparam = QParam(qparams[0].scale[0] ** 2 * 32767, 0)
        elif scheme and (fixed := scheme.fixed_for(node)):
            qparam = QParam(*fixed)
        else:
            return
        for result in filter(is_float_activation, node.results):
            result.dtype, result.qparam = dtype, qparam

    def settle(self, node: Node) -> None:
        data, rule = self.recipe.data_of(node), self.recipe.rule_of(node)
        # Moving data in the result's type spares an 8-bit result a 16-bit copy.
        is_tied = self.recipe.tie_of(node) is not Tie.NONE and len(node.results) == 1
        tensors = [node.result, *data.values()] if is_tied else [*data.values(), node.result]
        leader = next(
            (value for value in tensors if value.is_quantized and not value.is_stored), None
        )
        scheme = leader and self.recipe.scheme_for_type(leader.dtype)
        if (
            rule
            and scheme
            and scheme.supports(node)
            and not any(map(is_float_activation, node.values))
        ):
            self.fit_operands(node, scheme, is_tied and type(node) not in scheme.rescales)
            self.fit_weights(node, rule, scheme)
            self.fit_results(node, scheme)
        else:
            self.make_float(node)

    def fit_operands(self, node: Node, scheme: Scheme, is_tied: bool) -> None:
        encoding, tied = scheme.activations, node.result.qparam if is_tied else None
        assert encoding is not None
        for index, value in self.recipe.data_of(node).items():
            if not value.is_quantized and tied:
                fitted = quantized_like(value, encoding, tied)
            elif not value.is_quantized:
                fitted = encoded(value, encoding, self.recipe.own_grid(value, encoding))
            elif value.dtype is not encoding.dtype or (
                tied and not same_encoding(value, node.result)
            ):
                qparam = tied or encoding.fit(*_span(value))
                fitted = insert_conversion(self.graph, value, encoding.dtype, qparam, before=node)
            else:
                continue
            node.set_operand(index, fitted)

    def fit_weights(self, node: Node, rule: Rule, scheme: Scheme) -> None:
        assert scheme.activations is not None
        vectors = ((name, scheme.activations, None) for name in rule.vectors)
        for name, encoding, axis in [(rule.filter, scheme.weights, rule.axis), *vectors]:
            if name and (value := getattr(node, name)) and value.dtype is DType.FLOAT32:
                grid = self.recipe.own_grid(value, encoding, axis)
                setattr(node, name, encoded(value, encoding, grid, axis))
        layer = rule.layer(node)
        if rule.bias and layer and layer.bias and layer.bias.is_constant:
            setattr(node, rule.bias, quantized_bias(layer, scheme.bias))

    def fit_results(self, node: Node, scheme: Scheme) -> None:
        assert scheme.activations is not None
        for result in [value for value in node.results if value.is_quantized]:
            if Tie.FORWARD in self.recipe.tie_of(node):
                qparam = next(iter(self.recipe.data_of(node).values())).qparam
            elif fixed := scheme.fixed_for(node):
                qparam = QParam(*fixed)
            elif result.dtype is not scheme.dtype:
                qparam = scheme.activations.grid(*_span(result)).qparam()
            else:
                continue
            if not same_encoding(result, Value(scheme.dtype, None, qparam=qparam)):
                convert_after(node, result, scheme.dtype, qparam)

    def make_float(self, node: Node) -> None:
        """The filter may stay quantized: kernels take that with float activations."""
        layer = self.recipe.layer_of(node)
        for value in dict.fromkeys(filter(None, node.operands)):
            if value.is_quantized and not (layer and value is layer.filter and value.is_constant):
                real = (
                    dequantized(value)
                    if value.is_constant
                    else insert_conversion(self.graph, value, DType.FLOAT32, None, before=node)
                )
                node.replace_operand(value, real)
        for result in [value for value in node.results if value.is_quantized]:
            convert_after(node, result, DType.FLOAT32, None)


def _span(value: Value) -> tuple[float, float]:
    """The least and the greatest number that a quantized tensor can hold."""
    assert value.qparam is not None
    is_symmetric = value.dtype is DType.INT16
    grid = Encoding(value.dtype, symmetric=is_symmetric).grid_of(value.qparam, value.rank)
    return float(grid.low.min()), float(grid.high.max())
