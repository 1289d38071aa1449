"""Where parameters must be equal and propagation could not make them so."""

from __future__ import annotations

from circle_core import Graph
from circle_quantization.api import Stage, Tie, insert_conversion, same_encoding


class ReconcileQParams(Stage):
    """Puts a Quantize on each input that must have its operator's parameters, and still differs."""

    name = "reconcile_qparams"
    after = ("propagate_qparam_forward",)
    provides = ("tied parameters",)
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node, scheme, _ in self.recipe.quantized_nodes(graph):
            converts_itself = self.context.target.rescales and type(node) in scheme.rescales
            if self.recipe.tie_of(node) is not Tie.BACKWARD or converts_itself:
                continue
            result = node.result
            for value in dict.fromkeys(self.recipe.data_of(node).values()):
                if value.is_quantized and not same_encoding(value, result):
                    converted = insert_conversion(
                        graph, value, result.dtype, result.qparam, before=node
                    )
                    node.replace_operand(value, converted)
                    changed = True
        return changed
