"""Integer weights that only make the file smaller: the runtime widens them as it loads the model."""

from __future__ import annotations

from circle_core import DType, Graph, Phase, Value

from .conversions import insert_conversion
from .stage import Stage
from .stand_in import is_faster_dequantized


class DequantizeOnLoad(Stage):
    """Puts an integer filter behind a Dequantize, where the delegate is faster with a float one.

    Such a layer is as fast as in the float model, and doesn't round its input.
    """

    name = "dequantize_on_load"
    phase = Phase.FINISH  # refinement finds a filter only where its layer reads it directly
    weights_only = True

    def run(self, graph: Graph) -> bool:
        widened: dict[Value, Value] = {}
        for node in graph if self.context.target.delegate else ():
            rule, layer = self.recipe.rule_of(node), self.recipe.layer_of(node)
            if rule and layer and is_faster_dequantized(node, rule, self.context.target):
                weights = layer.filter
                if weights not in widened:
                    widened[weights] = insert_conversion(
                        graph, weights, DType.FLOAT32, None, before=node
                    )
                node.replace_operand(weights, widened[weights])
        return bool(widened)
