"""Floats that stand for whole numbers, such as the word numbers that Keras gives an Embedding."""

from __future__ import annotations

from circle_core import DType, Graph, Node, Value, ops
from circle_quantization.api import Stage, is_float_activation

_EXACT = ops.MovesData, ops.Join, ops.Elementwise, ops.Cumsum, ops.Reduction, ops.PadV2
"""The operators with which indices are computed. What a layer gives is never exact."""


class KeepIndicesExact(Stage):
    """Leaves all float that leads from the inputs to a Cast whose integers the model goes on with.

    Rounding word number 517 to a grid would look up another word.
    """

    name = "keep_indices_exact"
    provides = ("exact indices",)
    needs = ("ranges", "trained ranges")

    def run(self, graph: Graph) -> bool:
        pending = [node for node in graph if _makes_indices(node)]
        exact = _exact_values(graph) if pending else set()
        pending = [node for node in pending if node.values[0] in exact]
        seen = set(pending)
        for node in pending:
            self.recipe.keep_float(node, "computes indices")
            for value in filter(is_float_activation, filter(None, node.operands)):
                if value.producer is None:
                    self.recipe.exact_inputs.add(value)
                elif value.producer not in seen:
                    seen.add(value.producer)
                    pending.append(value.producer)
        return False


def _makes_indices(node: Node) -> bool:
    return (
        isinstance(node, ops.Cast)
        and is_float_activation(node.input)
        and node.result.dtype in (DType.INT32, DType.INT64)
        and any(not isinstance(user, ops.Return) for user in node.result.users)
    )


def _exact_values(graph: Graph) -> set[Value]:
    """The floats that can be had without any rounding."""
    exact = set(graph.inputs)
    for node in graph:
        floats = filter(is_float_activation, filter(None, node.operands))
        if isinstance(node, _EXACT) and exact.issuperset(floats):
            exact.update(node.results)
    return exact
