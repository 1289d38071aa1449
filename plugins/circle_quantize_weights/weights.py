"""Filters, and the per-channel parameters of PRelu and the norms."""

from __future__ import annotations

import numpy as np

from circle_core import DType, Graph, Module, QParam, Value, ops
from circle_quantization.api import Encoding, Layer, Scheme, Stage, dequantized, encoded, extremes

from .filters import Filters, channel_axis, widened_for_bias


class QuantizeWeights(Stage):
    """Makes integers of each filter, with parameters for each channel or for the layer."""

    name = "quantize_weights"
    also_known_as = "QuantizeWeightsPass, QuantizeWeights"
    after = ("choose_weight_widths", "quantize_embeddings")
    needs = ("fixed parameters", "tied parameters")
    provides = ("integer weights",)
    weights_only = True
    needs_quantized = True

    def run_module(self, module: Module) -> bool:
        _ = self.recipe.scheme  # refuses a run without one
        return super().run_module(module)

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            rule = self.recipe.rule_of(node)
            if not (
                rule and (rule.filter or rule.vectors) and (scheme := self.recipe.scheme_of(node))
            ):
                continue
            if scheme.activations and not node.result.is_quantized:
                continue
            self.recipe.assign(node, scheme)  # its new filter would give another answer
            before = node.operands
            if rule.filter and (layer := rule.layer(node)) and layer.filter.is_constant:
                self.recipe.assign(node, scheme)  # the target may answer otherwise from now on
                setattr(node, rule.filter, self.quantized_filter(layer, scheme))
                if isinstance(node, ops.FullyConnected) and not scheme.activations:
                    # LiteRT rounds the input as it runs, and would otherwise waste a bit on its sign.
                    node.asymmetric_quantize_inputs = True
            for name in rule.vectors:
                vector = getattr(node, name)
                if vector and vector.is_constant and vector.dtype is DType.FLOAT32:
                    setattr(node, name, self.quantized_vector(vector, scheme))
            changed |= node.operands != before
        return changed

    def quantized_filter(self, layer: Layer, scheme: Scheme) -> Value:
        if layer.filter.qparam and layer.filter.qparam.details:
            return layer.filter
        axis = channel_axis(layer, scheme)
        quantized = self.context.state(Filters).quantize(layer.filter, axis, scheme)
        if wider := widened_for_bias(quantized, layer, scheme):
            return encoded(dequantized(layer.filter), scheme.weights, wider, axis)
        return quantized

    def quantized_vector(self, vector: Value, scheme: Scheme) -> Value:
        encoding = scheme.activations
        assert encoding is not None
        if scheme.has_unit_scales(vector):
            return _as_scales(vector, encoding)
        return encoded(vector, encoding, self.recipe.own_grid(vector, encoding))


def _as_scales(vector: Value, encoding: Encoding) -> Value:
    """Exact: each element is its own scale, times a level of 1, 0 or -1."""
    extremes(vector)  # refuses NaN
    elements = vector.data.ravel()
    zero_point = np.zeros(elements.size) if encoding.symmetric else elements < 0
    qparam = QParam(np.where(elements, np.abs(elements), 1), zero_point, vector.rank - 1)
    levels = (np.sign(elements) + zero_point).reshape(vector.static_shape)
    return Value.constant(levels, encoding.dtype, vector.name, qparam=qparam)
