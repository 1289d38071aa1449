"""Works around a fault in LiteRT's memory planner (seen in 2.3) that reshapes can expose.

LiteRT lets a result share its operand's memory: always for a reshape, and for some arithmetic if
nobody else reads the operand. It counts the readers of that operand and of the memory's first
owner, but not those of the tensors in between, which may so be overwritten while still needed.
"""

from __future__ import annotations

from collections.abc import Collection

from circle_core import Graph, Node, Pass, Value, ops

_RELABELS = (ops.View, ops.Bitcast)
_OVERWRITES = (ops.Arithmetic, ops.Softmax, ops.DynamicUpdateSlice)


class ProtectReshapedTensors(Pass):
    """Copies a reshaped tensor where LiteRT would overwrite it while another operator needs it."""

    name = "protect_reshaped_tensors"
    default = False

    def run(self, graph: Graph) -> bool:
        earlier: set[Node] = set()
        changed = False
        for node in graph:
            earlier.add(node)
            for value in filter(None, node.operands) if isinstance(node, _OVERWRITES) else ():
                if _is_contested(value, node, spared=earlier):
                    build = self.context.builder(graph, before=node)
                    node.replace_operand(value, build.transpose(value, list(range(value.rank))))
                    changed = True
        return changed


def is_protective(node: Node) -> bool:
    """Whether it is a Transpose that moves nothing, and keeps its reader off shared memory."""
    if not (isinstance(node, ops.Transpose) and node.perm.is_constant):
        return False
    reader, is_copy = node.result.sole_user, node.perm.ints == tuple(range(node.input.rank))
    return is_copy and isinstance(reader, _OVERWRITES) and _is_contested(node.input, reader, ())


def _is_contested(value: Value, writer: Node, spared: Collection[Node]) -> bool:
    """Whether others read the memory that `writer` would take over from a reshaped `value`."""
    if not (value.rank and value.sole_user and _may_hold(value, writer.result)):
        return False
    while isinstance(view := value.producer, _RELABELS):
        value = view.input
        is_needed = any(user is not view and user not in spared for user in value.users)
        if is_needed and _may_be_borrowed(value) and not value.is_output:
            return True
    return False


def _may_be_borrowed(value: Value) -> bool:
    maker = value.producer
    return isinstance(maker, _RELABELS + _OVERWRITES) and any(
        operand and operand.producer and _may_hold(operand, value) for operand in maker.operands
    )


def _may_hold(operand: Value, result: Value) -> bool:
    return not (operand.is_static and result.is_static) or operand.size == result.size > 1
