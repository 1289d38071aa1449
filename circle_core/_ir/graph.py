"""Graphs: nodes in execution order, and the edits that keep them consistent."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from .node import Effectful, Node, Return
from .value import Value

if TYPE_CHECKING:
    from .module import Module

N = TypeVar("N", bound=Node)
_CLOCK = itertools.count(1)
_USERS = operator.attrgetter("_users")


class Graph:
    """Nodes in execution order. Iterating is safe while the graph is edited.

    Attributes:
        absorbed: For the name of each result that a rewrite removed, the name that stands for it.
    """

    def __init__(self, name: str = "main") -> None:
        self.name = name
        self.inputs: list[Value] = []
        self.module: Module | None = None
        self.absorbed: dict[str, str] = {}
        # The nodes form a ring through the exit, so an edit anywhere is O(1).
        self._exit = Return(())
        self._exit.graph, self._exit._previous, self._exit._next = self, self._exit, self._exit
        self._length = 0
        self._edited = 0  # when it was last edited, if ever
        self._extras: dict[str, Any] = {}  # what only reader and writer care for
        self._taken_names: set[str] | None = None
        self._invented_names: set[str] = set()
        self._next_number = 0  # so that no search for a fresh name starts over

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Node]:
        """The nodes of this moment, less those that are erased before their turn."""
        return (node for node in self.nodes if node.graph is self)

    def __reversed__(self) -> Iterator[Node]:
        return (node for node in reversed(self.nodes) if node.graph is self)

    def __str__(self) -> str:
        from .text import graph_text

        return graph_text(self)

    @property
    def nodes(self) -> list[Node]:
        """A new list of the nodes, in the order in which they run."""
        nodes, node = [], self._exit._next
        while node is not self._exit:
            nodes.append(node)
            node = node._next
        return nodes

    @property
    def outputs(self) -> tuple[Value, ...]:
        """The values that it returns. Assign to change them."""
        return self._exit.operands  # type: ignore[return-value]

    @outputs.setter
    def outputs(self, values: Iterable[Value]) -> None:
        self._exit.set_operands(values)

    def values(self) -> list[Value]:
        """Every value that the graph mentions, once, in order of first mention."""
        return _mentioned(self.inputs, self.nodes, self.outputs)

    def find(self, name: str) -> Value | None:
        """The value of that name, or the one that has absorbed it. This takes a whole walk."""
        named = {value.name: value for value in reversed(self.values())}
        seen = set()
        while name not in named and name in self.absorbed and name not in seen:
            seen.add(name)
            name = self.absorbed[name]
        return named.get(name)

    def span(self, nodes: Iterable[Node]) -> list[Node]:
        """The nodes from the first of these to the last. The cost is that of the span alone."""
        missing = set(nodes)
        first = last = ahead = behind = missing.pop()
        while missing:
            if ahead is behind is self._exit:
                raise ValueError(f"{missing.pop()} is not in the graph {self.name!r}")
            ahead = ahead if ahead is self._exit else ahead._previous
            behind = behind if behind is self._exit else behind._next
            first = ahead if ahead in missing else first
            last = behind if behind in missing else last
            missing.difference_update((ahead, behind))
        span = [first]
        while span[-1] is not last:
            span.append(span[-1]._next)
        return span

    def insert(self, node: N, *, before: Node | None = None, after: Node | None = None) -> N:
        """Adds a node, by default at the end."""
        following = after._next if after else before or self._exit
        node._previous, node._next = following._previous, following
        following._previous._next = following._previous = node
        node.graph = self
        node._join_users()
        for result in node.results:
            result.producer = node
        self._length += 1
        self._touch()
        return node

    def erase(self, node: Node) -> None:
        """Removes a node whose results nobody reads."""
        for result in node.results:
            if result._users and result.producer is node:
                raise ValueError(f"{node} is still in use")
        node._previous._next, node._next._previous = node._next, node._previous
        node._leave_users()
        for result in node.results:
            if result.producer is node:
                result.producer = None
        node.graph = None
        del node._previous, node._next
        self._length -= 1
        self._touch()

    def _move(self, node: Node, *, before: Node) -> None:
        node._previous._next, node._next._previous = node._next, node._previous
        node._previous, node._next = before._previous, before
        before._previous._next = before._previous = node
        self._touch()

    def replace_uses(self, old: Value, new: Value, *, sparing: Node | None = None) -> None:
        """Makes every user of `old` read `new`, the graph's outputs included."""
        for user in list(old._users):
            if user is not sparing:
                user.replace_operand(old, new)

    def can_substitute(self, old: Value, new: Value) -> bool:
        """False if `new` would need two names that callers know, or is state that changes."""
        return not (new.is_variable or (old.is_output and (new.is_output or _is_fed(new))))

    def substitute(self, old: Value, new: Value) -> None:
        """`replace_uses`, and `new` takes over the name unless it has a better one."""
        is_unnamed = new.name in self._invented_names or (new.is_stored and not new.users)
        if old.is_output or (is_unnamed and not new.is_output and not _is_fed(new)):
            old.name, new.name = new.name, old.name
        self._absorb(old, new)
        self.replace_uses(old, new)

    def _touch(self) -> None:
        self._edited = next(_CLOCK)

    def _absorb(self, gone: Value, successor: Value) -> None:
        if gone.name and gone.name not in self._invented_names:
            self.absorbed[gone.name] = successor.name

    def has_effects(self, node: Node) -> bool:
        """Whether running the node matters beyond its results, or depends on when it runs."""
        pending, entered = [node], set()
        for inner in pending:
            if isinstance(inner, Effectful) or inner.is_opaque:
                return True
            for value in inner.operands:
                if value is not None and value.is_variable:
                    return True
            for callee in inner.callees():
                if self.module is None:
                    return True
                if callee not in entered:
                    entered.add(callee)
                    pending += self.module.graphs[callee].nodes
        return False

    def remove_dead_nodes(self, suspects: Iterable[Node] | None = None) -> list[Node]:
        """Erases, and returns, the nodes that nothing needs, searching back from `suspects`."""
        pending, erased = self.nodes if suspects is None else list(suspects), []
        while pending:
            node = pending.pop()
            if node.graph is not self or any(map(_USERS, node.results)):
                continue
            if not self.has_effects(node):
                self.erase(node)
                erased.append(node)
                pending += [value.producer for value in node.operands if value and value.producer]
        return erased

    def fresh_name(self, stem: str) -> str:
        """A name such as `add_3` that no value of the graph has."""
        if self._taken_names is None:
            self._taken_names = {value.name for value in self.values()}
        number = max(self._next_number, len(self._invented_names))
        while (name := f"{stem}_{number}") in self._taken_names or name in self._invented_names:
            number += 1
        self._invented_names.add(name)
        self._next_number = number + 1
        return name

    def copy(self) -> Graph:
        """An independent graph that shares only the elements of constants."""
        graph = self._copy_part(self.inputs, self.nodes, self.outputs)
        graph.absorbed, graph._extras = dict(self.absorbed), self._extras
        graph._invented_names = set(self._invented_names)
        return graph

    def _copy_part(
        self, inputs: Sequence[Value], nodes: Sequence[Node], outputs: Sequence[Value]
    ) -> Graph:
        twins = {value: value.copy() for value in _mentioned(inputs, nodes, outputs)}
        for twin in twins.values():
            if twin.qparam and (details := twin.qparam.details):
                fields = tuple((name, twins.get(held, held)) for name, held in details.fields)
                twin.qparam = twin.qparam.replace(details=details._replace(fields=fields))
        graph = Graph(self.name)
        graph.inputs = [twins[value] for value in inputs]
        for node in nodes:
            operands = [value and twins[value] for value in node.operands]
            copy = graph.insert(node._copy(operands, [twins[value] for value in node.results]))
            copy.intermediates = tuple(twins[value] for value in node.intermediates)
        graph.outputs = [twins[value] for value in outputs]
        return graph

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("pickle the module, not one of its graphs")


def _mentioned(
    inputs: Sequence[Value], nodes: Sequence[Node], outputs: Sequence[Value]
) -> list[Value]:
    found: dict[Any, None] = dict.fromkeys(inputs)
    for node in nodes:
        for value in (*node.operands, *node.intermediates, *node.results):
            found[value] = None
    found.update(dict.fromkeys(outputs))
    found.pop(None, None)
    for value in list(found):
        if value.qparam and value.qparam.details:
            found.update(dict.fromkeys(value.qparam.details.values))
    return list(found)


def _is_fed(value: Value) -> bool:
    """Whether it comes from outside, as an input does. A search of the inputs would be slower."""
    return value.producer is None and not value.is_stored
