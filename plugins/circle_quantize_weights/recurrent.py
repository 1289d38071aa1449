"""The weights of fused recurrent layers, among float activations."""

from __future__ import annotations

from circle_core import Context, DType, Graph, Node, Value, ops
from circle_quantization.api import Recipe, Stage

from .filters import Filters

_HYBRID = ops.UnidirectionalSequenceLSTM, ops.UnidirectionalSequenceRNN, ops.RNN
"""Their kernels take int8 weights, if all of them are, with one scale for each matrix."""


class QuantizeRecurrentWeights(Stage):
    """Gives the weights of a fused LSTM or RNN 8 bits, in `w8` and in `w4`."""

    name = "quantize_recurrent_weights"
    weights_only = True

    @classmethod
    def wanted(cls, context: Context) -> bool:
        scheme = Recipe.of(context).requested
        return super().wanted(context) and bool(scheme and not scheme.activations)

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            if isinstance(node, _HYBRID) and (weights := _float_weights(node)):
                scheme = self.recipe.selection.for_node(node)
                if scheme and not scheme.activations and scheme.dtype.bits <= 8:
                    changed |= self.quantize(node, weights)
        return changed

    def quantize(self, node: Node, weights: dict[str, Value]) -> bool:
        filters, scheme = self.context.state(Filters), self.recipe.selection.compatible("int8")
        assert scheme is not None
        with self.transaction(node) as edit:
            integers = {
                name: filters.quantize(each, None, scheme) for name, each in weights.items()
            }
            edit.update(node, {**integers, "asymmetric_quantize_inputs": True})
        return bool(edit)


def _float_weights(node: Node) -> dict[str, Value]:
    """By the operand's name; nothing unless all are float constants."""
    operands = {name: getattr(node, name) for name in node.declared_operands}
    weights = {name: each for name, each in operands.items() if each and name.endswith("weights")}
    is_plain = all(each.is_constant and each.dtype is DType.FLOAT32 for each in weights.values())
    return weights if is_plain and node.result.dtype is DType.FLOAT32 else {}
