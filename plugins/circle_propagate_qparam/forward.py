"""From operands to results."""

from __future__ import annotations

from circle_core import Graph
from circle_quantization.api import Stage, Tie, same_encoding


class PropagateQParamForward(Stage):
    """Gives the results of an operator that only moves data the parameters of its input."""

    name = "propagate_qparam_forward"
    also_known_as = "PropagateQParamForwardPass"
    needs = ("joined parameters", "fixed parameters")
    provides = ("tied parameters",)
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node, _, _ in self.recipe.quantized_nodes(graph):  # producers first: one sweep does it
            if Tie.FORWARD not in self.recipe.tie_of(node):
                continue
            source = next(iter(self.recipe.data_of(node).values()), None)
            if not (source and source.qparam and source.qparam.is_per_tensor):
                continue
            scale, zero_point = source.qparam.scale, source.qparam.zero_point
            for result in node.results:
                if (
                    result.qparam
                    and result.dtype is source.dtype
                    and not same_encoding(result, source)
                ):
                    result.qparam = result.qparam.replace(scale=scale, zero_point=zero_point)
                    changed = True
        return changed
