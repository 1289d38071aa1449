"""State that is a running sum, as an LSTM's cell is, keeps the rounding errors of all its steps."""

from __future__ import annotations

from circle_core import Module, Node, Value, ops
from circle_quantization.api import Stage

from .slots import Slot, internal_slots


class WidenAccumulators(Stage):
    """Gives 16 bits to `state + x` and `state * gate + x`, where the sum is the next state.

    These operators work on single vectors, so the wider type costs little.
    """

    name = "widen_accumulators"
    needs = ("ranges", "exact indices")
    provides = ("wider operators",)

    def run_module(self, module: Module) -> bool:
        recipe = self.recipe
        sums = [nodes for slot in internal_slots(module) if (nodes := _accumulation(slot))]
        if not (sums and recipe.scheme.integer_state and (wider := recipe.selection.wider())):
            return False
        for nodes in sums:
            is_free = not any(map(recipe.selection.has_setting, nodes))
            if is_free and not any(recipe.obstacle(node, wider) for node in nodes):
                for node in nodes:
                    recipe.assign(node, wider)
        return False


def _accumulation(slot: Slot) -> list[Node]:
    """The operators between the state and its next value, if they only scale it and add to it."""
    states: set[Value] = {reader.value for reader in slot.readers}
    for total in (writer.value.producer for writer in slot.writers):
        for term in (total.x, total.y) if isinstance(total, ops.Add) else ():
            assert total is not None
            if term in states:
                return [total]
            if isinstance(term.producer, ops.Mul) and not states.isdisjoint(term.producer.operands):
                return [term.producer, total]
    return []
