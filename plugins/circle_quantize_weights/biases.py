"""Biases, whose scales follow from the input's and the filter's."""

from __future__ import annotations

import numpy as np

from circle_core import Graph, ModelError, Node, QParam, Value
from circle_quantization.api import Encoding, Layer, Stage, encoded, extremes, same_encoding

from .filters import real


class QuantizeBiases(Stage):
    """Gives each bias the scale of the products that it is added to."""

    name = "quantize_biases"
    also_known_as = "QuantizeBias"
    after = ("quantize_weights",)
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node, scheme, _ in self.recipe.quantized_nodes(graph):
            rule, layer = self.recipe.rule_of(node), self.recipe.layer_of(node)
            if rule and rule.bias and layer and layer.bias and layer.bias.is_constant:
                bias = _quantized_bias(node, layer, layer.bias, scheme.bias)
                if not same_encoding(bias, layer.bias):
                    setattr(node, rule.bias, bias)
                    changed = True
        return changed


def _quantized_bias(node: Node, layer: Layer, bias: Value, encoding: Encoding) -> Value:
    inputs, weights = layer.input.qparam, layer.filter.qparam
    if not (inputs and weights and layer.input.is_quantized and layer.filter.is_quantized):
        raise ModelError(f"{node} needs a quantized input and filter before its bias can be")
    scale = np.array(weights.scale) * inputs.scale[0]
    if scale.size > 1 and (bias.size != scale.size or bias.shape[-1] != scale.size):
        raise ModelError(f"{node} has {scale.size} channels, and a bias of {bias.type}")
    axis = max(bias.rank - 1, 0)
    grid = encoding.grid_of(QParam(scale, np.zeros(scale.size), axis), bias.rank)
    extremes(real(bias))  # refuses NaN
    return encoded(real(bias), encoding, grid, axis)
