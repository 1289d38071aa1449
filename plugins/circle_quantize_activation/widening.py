"""Ranges so narrow that integer kernels refuse them."""

from __future__ import annotations

from circle_core import Graph, Node, QParam, ops
from circle_quantization.api import Stage, is_float_activation, range_of

from .spans import reach_of

_REACH_OF_ZEROS = 1e-4
_GAIN_OF_HARD_SWISH = 2**5
_GAIN_OF_SUMS = 2**12
_GAIN_OF_PRODUCTS = 2**14
"""How much finer than their operands the results may be: kernels have only so many spare bits."""

_SUMS = (ops.Add, ops.Sub, ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1, ops.LeakyRelu)
"""With one term or two."""
_SELECTIONS = (ops.Maximum, ops.Minimum, ops.Select, ops.SelectV2)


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
        recipe = self.recipe
        if not (node and recipe.scheme_of(node)):
            return 0
        if layer := recipe.layer_of(node):
            products = reach_of(layer.input, recipe) * reach_of(layer.filter, recipe)
            return products / _GAIN_OF_PRODUCTS
        data = list(recipe.data_of(node).values())
        if isinstance(node, _SELECTIONS):  # their constants saturate, with no kernel involved
            data = [value for value in data if not value.is_stored]
        elif not isinstance(node, (*_SUMS, ops.HardSwish, ops.SquaredDifference)):
            return 0
        reach = max((reach_of(value, recipe) for value in data), default=0)
        if isinstance(node, ops.SquaredDifference):
            return reach**2 / _GAIN_OF_PRODUCTS
        return reach / (_GAIN_OF_HARD_SWISH if isinstance(node, ops.HardSwish) else _GAIN_OF_SUMS)
