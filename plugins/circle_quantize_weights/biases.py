"""Biases, whose scales follow from the input's and the filter's."""

from __future__ import annotations

from circle_core import Graph
from circle_quantization.api import Stage, quantized_bias, same_encoding


class QuantizeBiases(Stage):
    """Gives each bias the scale of the products that it is added to."""

    name = "quantize_biases"
    also_known_as = "QuantizeBias"
    after = ("quantize_weights",)
    provides = ("integer weights",)
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node, scheme, _ in self.recipe.quantized_nodes(graph):
            rule, layer = self.recipe.rule_of(node), self.recipe.layer_of(node)
            if rule and rule.bias and layer and layer.bias and layer.bias.is_constant:
                bias = quantized_bias(layer, scheme.bias)
                if not same_encoding(bias, layer.bias):
                    setattr(node, rule.bias, bias)
                    changed = True
        return changed
