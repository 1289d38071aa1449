"""Works around a fault in LiteRT's memory planner (`ArenaPlanner::IdentifyInPlaceTensors`).

LiteRT lets a result share its operand's memory: always for a view, and for some arithmetic if the
operand and the memory's first owner each have one reader. It overlooks the readers of the tensors
in between, which may so be overwritten while they are still needed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from circle_core import Graph, Node, Pass, Value, ops

from .delegate import DELEGATE

_VIEWS = (ops.View, ops.Bitcast)
_WRITERS = (ops.Arithmetic, ops.Softmax, ops.DynamicUpdateSlice)
_SCALAR_BYTES = 4
"""A tensor this small is never overwritten."""


class _Time(NamedTuple):
    turn: int
    position: int


class ProtectReshapedTensors(Pass):
    """Copies a reshaped tensor where LiteRT would overwrite it while another operator needs it."""

    name = "protect_reshaped_tensors"
    default = False

    def run(self, graph: Graph) -> bool:
        changed = False
        while clashes := _all_clashes(graph):  # XNNPACK takes the copies, which shifts its batches
            for writer, value in clashes:
                build = self.context.builder(graph, before=writer)
                writer.replace_operand(value, build.transpose(value, list(range(value.rank))))
            changed = True
        return changed


def is_protective(node: Node) -> bool:
    """Whether it is a Transpose that moves nothing, and may keep its reader off shared memory."""
    if not (isinstance(node, ops.Transpose) and node.perm.is_constant):
        return False
    is_copy = node.perm.ints == tuple(range(node.input.rank))
    if not (is_copy and isinstance(node.result.sole_user, _WRITERS) and node.input.sole_user):
        return False
    value = node.input
    while isinstance(view := value.producer, _VIEWS):
        value = view.input
        if len(value.users) > 1:
            return isinstance(value.producer, _VIEWS + _WRITERS)
    return False


def _all_clashes(graph: Graph) -> list[tuple[Node, Value]]:
    """With XNNPACK and without. What it takes shares nothing, which leaves other chains."""
    if not any(isinstance(node, _VIEWS) and _feeds_a_writer(node) for node in graph):
        return []
    plans = _Plan(graph, set()), _Plan(graph, set(filter(DELEGATE.supports, graph)))
    return list(dict.fromkeys(clash for plan in plans for clash in plan.clashes()))


def _feeds_a_writer(view: Node) -> bool:
    return isinstance(view.result.sole_user, _WRITERS)


class _Plan:
    """How LiteRT runs a graph: it takes turns with the delegate, and each runs all that is ready."""

    def __init__(self, graph: Graph, delegated: set[Node]) -> None:
        self.delegated = delegated
        self.times: dict[Node, _Time] = {}
        delegate_begins = next(iter(graph)) in delegated
        for position, node in enumerate(graph):
            producers = (value.producer for value in node.operands if value)
            ready = max((self.times[each].turn for each in producers if each), default=0)
            is_own_turn = ready % 2 == ((node in delegated) != delegate_begins)
            self.times[node] = _Time(ready if is_own_turn else ready + 1, position)
        self.sharers = [node for node in graph if _may_share(node) and node not in delegated]

    def clashes(self) -> Iterator[tuple[Node, Value]]:
        """Each writer that would destroy what is yet to be read, with the operand that it takes."""
        base: dict[Value, Value] = {}  # of each view: the tensor whose elements it shows
        for view in self.sharers:
            if isinstance(view, _VIEWS) and view.input.producer:
                base[view.result] = base.get(view.input, view.input)

        last_read: defaultdict[Value, _Time] = defaultdict(lambda: _Time(0, 0))
        for value in {*base, *base.values()}:
            shown = base.get(value, value)
            reads = (self.times[user] for user in value.users if user in self.times)
            last_read[shown] = max([last_read[shown], *reads])

        borrowed: set[Value] = set()  # these lie in the memory of an owner that has one reader
        for writer in self.sharers:
            for value in self.overwritable(writer):
                shown = base.get(value, value)
                if shown in borrowed or self.is_read_once(shown):
                    borrowed.add(writer.result)
                    if last_read[shown] > self.times[writer]:
                        yield writer, value

    def overwritable(self, node: Node) -> Iterator[Value]:
        """The first operand that can hold the result; while sizes are unknown, any that might."""
        count = 2 if isinstance(node, ops.Arithmetic) else 1 if isinstance(node, _WRITERS) else 0
        result = node.result
        for value in filter(None, node.operands[:count]):
            if not (value.producer and value.rank and self.is_read_once(value)):
                continue
            if not (value.is_static and result.is_static):
                yield value
            elif _bytes(value) == _bytes(result) > _SCALAR_BYTES:
                yield value
                return

    def is_read_once(self, value: Value) -> bool:
        """LiteRT doesn't see the reads within the turn in which the delegate computes the value."""
        own_turn = self.times[value.producer].turn if value.producer in self.delegated else None
        seen = [
            user
            for user in value.users
            if user not in self.delegated or self.times[user].turn != own_turn
        ]
        return len(seen) == 1 and seen[0].operands.count(value) == 1


def _may_share(node: Node) -> bool:
    return isinstance(node, _VIEWS + _WRITERS) and not node.result.is_output


def _bytes(value: Value) -> int:
    return value.dtype.bytes_for(value.size)
