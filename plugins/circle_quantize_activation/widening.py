"""Ranges so narrow that integer kernels refuse them."""

from __future__ import annotations

from collections.abc import Mapping

from circle_core import Graph, Node, QParam, Value, ops
from circle_quantization.api import Stage, Tie, is_float_activation, range_of, span_of

_REACH_OF_ZEROS = 1e-4
"""The range of a tensor that was zero in every sample, which still needs a positive scale."""
_GAIN_OF_HARD_SWISH = 2**5
_GAIN_OF_SUMS = 2**12
_GAIN_OF_PRODUCTS = 2**14
"""How much finer than their operands the results may be: kernels have only so many spare bits."""

_RESCALING = (
    ops.Add, ops.Sub, ops.SquaredDifference, ops.HardSwish, ops.Relu, ops.Relu6, ops.ReluN1To1,
    ops.Relu0To1, ops.LeakyRelu,
)  # fmt: skip


class WidenVanishingRanges(Stage):
    """Widens the range of a result that was all zeros, or that is tiny beside its operands.

    LiteRT aborts on the factor between such scales. What the operands' rounding hides is no loss.
    """

    name = "widen_vanishing_ranges"
    after = ("narrow_masks", "narrow_saturated_ranges")
    needs = ("trained ranges", "shared ranges")

    def run(self, graph: Graph) -> bool:
        changed = False
        floors: dict[Value, float] = {}
        for value in filter(is_float_activation, graph.values()):
            if not (recorded := range_of(value)):
                continue
            low, high = recorded
            if not (low or high):
                self.recipe.all_zeros.add(value)
            floors[value] = self.least_reach(value.producer, floors)
            least = max(floors[value], 0 if low or high else _REACH_OF_ZEROS)
            if max(-low, high) < least:
                value.qparam = QParam(min=-least if low < 0 else 0, max=least)
                changed = True
        return changed

    def least_reach(self, node: Node | None, floors: Mapping[Value, float]) -> float:
        """What the node's result must reach. `floors` holds that for the earlier ones."""
        recipe = self.recipe
        if not (node and recipe.scheme_of(node)):
            return 0
        if layer := recipe.layer_of(node):
            products = self.reach_of(layer.input) * self.reach_of(layer.filter)
            return products / _GAIN_OF_PRODUCTS
        reaches = {value: self.reach_of(value) for value in self.rescaled_by(node)}
        reach = max(reaches.values(), default=0)
        if isinstance(node, ops.SquaredDifference):
            return reach**2 / _GAIN_OF_PRODUCTS
        if isinstance(node, ops.HardSwish):
            return reach / _GAIN_OF_HARD_SWISH
        if Tie.BACKWARD in recipe.tie_of(node):  # the operands' producers may get its parameters
            return max([reach / _GAIN_OF_SUMS, *(floors.get(value, 0) for value in reaches)])
        return reach / _GAIN_OF_SUMS

    def reach_of(self, value: Value) -> float:
        """The greatest size that its grid holds."""
        return max(map(abs, span_of(value, self.recipe)))

    def rescaled_by(self, node: Node) -> list[Value]:
        """The operands that a kernel converts to the result's scale, or a Quantize ahead of it."""
        data = self.recipe.data_of(node).values()
        if Tie.BACKWARD in self.recipe.tie_of(node):
            return [value for value in data if not value.is_stored]
        return list(data) if isinstance(node, _RESCALING) else []
