"""Numbers near zero ahead of a Log, an Rsqrt or a division, where a grid would make them zero."""

from __future__ import annotations

from circle_core import Graph, Node, Value, ops
from circle_quantization.api import Stage, is_float_activation, range_of

from .expected import expected_qparams

_CHEAP = ops.Elementwise, ops.MovesData, ops.Reduction


class KeepPolesFloat(Stage):
    """Leaves float what leads to a float Log, Rsqrt or divisor, if it would round to zero there.

    That keeps the epsilon of `log(power + 1e-10)`, and the squares that it is added to.
    """

    name = "keep_poles_float"
    needs = ("ranges", "trained ranges", "wider operators")
    before = ("quantize_activations",)

    def run(self, graph: Graph) -> bool:
        for node in graph:
            operand = _operand_with_a_pole(node)
            if operand and self.vanishes(operand) and self.stays_float(node):
                self.keep_sources_float(operand, f"{node.kind} needs its smallest numbers")
        return False

    def vanishes(self, value: Value) -> bool:
        """Whether it was always positive, and yet less than one step at times."""
        scheme = value.producer and self.recipe.scheme_of(value.producer)
        if not (scheme and scheme.activations and (recorded := range_of(value))):
            return False
        return 0 < recorded[0] < scheme.activations.fit(*recorded).scale[0]

    def stays_float(self, node: Node) -> bool:
        recipe = self.recipe
        scheme = recipe.scheme_of(node)
        return not scheme or bool(
            recipe.objection(node, scheme, expected_qparams(node, scheme, recipe))
        )

    def keep_sources_float(self, last: Value, reason: str) -> None:
        """Goes back until the numbers have a sign, or come from a layer."""
        sources = [last]
        for value in sources:
            node, (low, _) = value.producer, range_of(value) or (-1, 0)
            is_wanted = isinstance(node, _CHEAP) and low >= 0
            if node and is_wanted and not self.recipe.selection.has_setting(node):
                self.recipe.keep_float(node, reason)
                operands = dict.fromkeys(filter(is_float_activation, filter(None, node.operands)))
                sources += [operand for operand in operands if operand not in sources]


def _operand_with_a_pole(node: Node) -> Value | None:
    if isinstance(node, ops.Log | ops.Rsqrt):
        return node.input
    return node.y if isinstance(node, ops.Div) else None
