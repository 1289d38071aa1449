"""Works around a fault in LiteRT's memory planner (`ArenaPlanner::IdentifyInPlaceTensors`).

LiteRT lets a result share its operand's memory: always for a view, and for some arithmetic if the
operand and the memory's first owner each have one reader. It overlooks the readers of the tensors
in between, which may so be overwritten while they are still needed.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from circle_core import Graph, Node, Pass, Value, ops

from .delegate import DELEGATE

_VIEWS = (ops.View, ops.Bitcast)
_WRITERS = (ops.Arithmetic, ops.Softmax, ops.DynamicUpdateSlice)
_SCALAR_BYTES = 4
"""A tensor this small is never overwritten."""


class ProtectReshapedTensors(Pass):
    """Copies a reshaped tensor where LiteRT would overwrite it while another operator needs it."""

    name = "protect_reshaped_tensors"
    default = False

    def run(self, graph: Graph) -> bool:
        if not any(isinstance(node, _VIEWS) for node in graph):
            return False
        # The operators that XNNPACK takes share nothing, which leaves other chains than without it.
        clashes = [*_clashes(graph, lambda node: False), *_clashes(graph, DELEGATE.supports)]
        for writer, value in dict.fromkeys(clashes):
            build = self.context.builder(graph, before=writer)
            writer.replace_operand(value, build.transpose(value, list(range(value.rank))))
        return bool(clashes)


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


def _clashes(graph: Graph, is_delegated: Callable[[Node], bool]) -> Iterator[tuple[Node, Value]]:
    """Each writer that would destroy what is yet to be read, with the operand that it takes over."""
    sharers = [node for node in graph if _may_share(node) and not is_delegated(node)]
    base: dict[Value, Value] = {}  # of each view: the tensor whose elements it shows
    for view in sharers:
        if isinstance(view, _VIEWS) and view.input.producer:
            base[view.result] = base.get(view.input, view.input)

    position = {node: number for number, node in enumerate(graph)}
    last_read: dict[Value, float] = {}
    for value in {*base, *base.values()}:
        # The delegate runs its operators in batches, and so perhaps later than the file says.
        reads = (math.inf if is_delegated(user) else position.get(user, 0) for user in value.users)
        shown = base.get(value, value)
        last_read[shown] = max([last_read.get(shown, 0), *reads])

    borrowed: set[Value] = set()  # these lie in the memory of an owner that has one reader
    for writer in sharers:
        for value in _overwritable(writer):
            shown = base.get(value, value)
            if shown in borrowed or _is_read_once(shown):
                borrowed.add(writer.result)
                if last_read.get(shown, 0) > position[writer]:
                    yield writer, value


def _may_share(node: Node) -> bool:
    return isinstance(node, _VIEWS + _WRITERS) and not node.result.is_output


def _overwritable(node: Node) -> Iterator[Value]:
    """The first operand that can hold the result; and while sizes are unknown, any that might."""
    count = 2 if isinstance(node, ops.Arithmetic) else 1 if isinstance(node, _WRITERS) else 0
    result = node.result
    for value in filter(None, node.operands[:count]):
        if not (value.producer and value.rank and _is_read_once(value)):
            continue
        if not (value.is_static and result.is_static):
            yield value
        elif _bytes(value) == _bytes(result) > _SCALAR_BYTES:
            yield value
            return


def _is_read_once(value: Value) -> bool:
    return value.sole_user is not None and value.sole_user.operands.count(value) == 1


def _bytes(value: Value) -> int:
    return value.dtype.bytes_for(value.size)
