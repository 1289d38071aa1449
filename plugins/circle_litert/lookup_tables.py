"""Works around a fault in XNNPACK, which makes one lookup table of a chain of functions of 8 bits.

An operator with a single number for an operand counts as such a function. If that number has more
axes than the other operand, the table's result lacks them, and the model fails to load.
"""

from __future__ import annotations

from circle_core import Builder, Graph, Node, Pass, Value, ops


class RaiseRanksExplicitly(Pass):
    """Reshapes an operand that only a single number would give more axes, in a quantized model."""

    name = "raise_ranks_explicitly"
    default = False

    def run(self, graph: Graph) -> bool:
        lower = {node: value for node in graph if (value := _operand_of_lower_rank(node))}
        if not (lower and any(map(_holds_bytes, graph.values()))):
            return False
        for node, value in lower.items():
            build = self.context.builder(graph, before=node)
            node.replace_operand(value, _with_rank(build, value, node.result.rank))
        return True


def _operand_of_lower_rank(node: Node) -> Value | None:
    if isinstance(node, ops.Binary):
        for number, other in (node.x, node.y), (node.y, node.x):
            if (
                number.is_stored
                and other.has_rank
                and number.rank > other.rank
                and number.size == 1
            ):
                return other
    return None


def _holds_bytes(value: Value) -> bool:
    return value.is_quantized and value.dtype.bits == 8 and not value.is_stored


def _with_rank(build: Builder, value: Value, rank: int) -> Value:
    while value.rank < rank and value.shape.count(None) > 1:
        value = build.expand_dims(value, 0)
    ones = (1,) * (rank - value.rank)
    return build.reshape(value, ones + value.shape_signature) if ones else value
