"""Ranges so narrow that integer kernels refuse them."""

from __future__ import annotations

import numpy as np

from circle_core import Graph, Node, QParam, Value, ops
from circle_quantization.api import Stage, dequantized, extremes, is_float_activation, range_of

_REACH_OF_ZEROS = 1e-4
_GAIN_OF_SUMS = 2**12
_GAIN_OF_PRODUCTS = 2**14
"""How much finer than their operands the results may be: kernels have only so many spare bits."""


class WidenVanishingRanges(Stage):
    """Widens the range of a result that was all zeros, or that is tiny beside its operands.

    LiteRT aborts on the factor between such scales. What the operands' rounding hides is no loss.
    """

    name = "widen_vanishing_ranges"
    after = ("narrow_masks",)

    def run(self, graph: Graph) -> bool:
        changed = False
        for value in filter(is_float_activation, graph.values()):
            if not (recorded := range_of(value)):
                continue
            low, high = recorded
            least = max(self.least_reach(value.producer), 0 if low or high else _REACH_OF_ZEROS)
            if max(-low, high) < least:
                value.qparam = QParam(min=-least if low < 0 else 0, max=least)
                changed = True
        return changed

    def least_reach(self, node: Node | None) -> float:
        layer = self.recipe.layer_of(node) if node else None
        if not (
            node and (layer or isinstance(node, ops.Add | ops.Sub)) and self.recipe.scheme_of(node)
        ):
            return 0
        if layer:
            return _reach(layer.input) * _reach(layer.filter) / _GAIN_OF_PRODUCTS
        return max(map(_reach, self.recipe.data_of(node).values()), default=0) / _GAIN_OF_SUMS


def _reach(value: Value) -> float:
    """The greatest size of its elements."""
    low, high = extremes(dequantized(value)) if value.is_constant else range_of(value) or (0, 0)
    return float(np.maximum(-low, high).max())
