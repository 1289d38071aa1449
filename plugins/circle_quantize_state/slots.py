"""The places where a model hands tensors over as bytes, so that both sides need one encoding."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

import attrs

from circle_core import Graph, Module, Node, Value, ops


@attrs.frozen
class Reader:
    """A graph's input or a node's result, by position: that outlasts the edits of other stages."""

    owner: Graph | Node
    position: int

    @property
    def value(self) -> Value:
        owner = self.owner
        return (owner.inputs if isinstance(owner, Graph) else owner.results)[self.position]


@attrs.frozen
class Writer:
    """A graph's output or a node's operand."""

    owner: Graph | Node
    position: int

    @property
    def value(self) -> Value:
        owner = self.owner
        value = (owner.outputs if isinstance(owner, Graph) else owner.operands)[self.position]
        assert value is not None
        return value


@attrs.define(eq=False)
class Slot:
    """One piece of state. Each reader gets the very bytes that some writer gave.

    Attributes:
        title: How messages name it.
        is_external: Whether it is the application that hands it over, from output to input.
    """

    title: str
    readers: list[Reader] = attrs.Factory(list)
    writers: list[Writer] = attrs.Factory(list)
    is_external: bool = False

    @property
    def ports(self) -> list[Reader | Writer]:
        return [*self.readers, *self.writers]

    @property
    def carriers(self) -> list[Node]:
        """The operators that hand it over."""
        owners = dict.fromkeys(port.owner for port in self.ports)
        return [owner for owner in owners if isinstance(owner, Node)]


def internal_slots(module: Module) -> Iterator[Slot]:
    nodes = [node for graph in module.graphs for node in graph]
    yield from _variables(nodes)
    callers = Counter(callee for node in nodes for callee in node.callees())
    callers.update(signature.graph for signature in module.signatures)
    for node in nodes:
        if node.is_opaque or any(callers[callee] > 1 for callee in node.callees()):
            continue
        if isinstance(node, ops.While):
            yield from _carried(node, module)
        elif isinstance(node, ops.If):
            yield from _passed(node, module)


def _variables(nodes: list[Node]) -> list[Slot]:
    """None at all if a handle is passed around, as then any access may be to any variable."""
    handles = [node for node in nodes if isinstance(node, ops.VarHandle)]
    accesses: defaultdict[tuple[str, str], list[Node]] = defaultdict(list)
    for handle in handles:
        accesses[handle.container, handle.shared_name] += handle.result.users
    slots = []
    for (_, name), users in accesses.items():
        reads = [Reader(user, 0) for user in users if isinstance(user, ops.ReadVariable)]
        writes = [Writer(user, 1) for user in users if isinstance(user, ops.AssignVariable)]
        if len(reads) + len(writes) < len(users):
            return []
        slots.append(Slot(f"the variable {name!r}", reads, writes))
    return slots


def _carried(loop: ops.While, module: Module) -> Iterator[Slot]:
    condition = module.graphs[loop.cond_subgraph_index]
    body = module.graphs[loop.body_subgraph_index]
    for position, result in enumerate(loop.results):
        readers = [Reader(owner, position) for owner in (loop, condition, body)]
        writers = [Writer(owner, position) for owner in (loop, body)]
        yield Slot(f"the loop's {result.name!r}", readers, writers)


def _passed(choice: ops.If, module: Module) -> Iterator[Slot]:
    branches = [module.graphs[index] for index in choice.callees()]
    for position, operand in enumerate(choice.inputs):
        readers = [Reader(branch, position) for branch in branches]
        yield Slot(f"the branches' {operand.name!r}", readers, [Writer(choice, position + 1)])
    for position, result in enumerate(choice.results):
        writers = [Writer(branch, position) for branch in branches]
        yield Slot(f"the branches' {result.name!r}", [Reader(choice, position)], writers)
