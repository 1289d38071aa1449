"""When each computed tensor is alive."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from circle_core import DType, Graph, Module, Node, Value, ops


class Span(NamedTuple):
    """The moments from `first` to `last`, both included. Each operator that runs is a moment."""

    first: int
    last: int

    def joined(self, other: Span) -> Span:
        """The shortest span that covers both."""
        return Span(min(self.first, other.first), max(self.last, other.last))


def bytes_of(value: Value) -> int:
    """The room that a tensor takes when the model runs. An unknown dimension counts as 1."""
    if value.dtype is DType.RESOURCE:  # a number, which a VarHandle keeps in its own state
        return 0 if isinstance(value.producer, ops.VarHandle) else 4
    return value.dtype.bytes_for(value.default_size)


def load_profile(loads: Iterable[tuple[Span, int]]) -> list[int]:
    """For each moment from 0 on, the sum of the sizes that are alive then."""
    changes = [0]
    for (first, last), size in loads:
        changes += [0] * (last + 2 - len(changes))
        changes[first] += size
        changes[last + 1] -= size
    return list(itertools.accumulate(changes))


class Lifetimes:
    """The lifetimes of a run of the main graph.

    A subgraph runs within the span of the operator that calls it, as TFLite Micro counts it.

    Attributes:
        values: For each input and result, from its making to its last use.
        nodes: For each operator, its moment and those of the subgraphs that it calls.
    """

    def __init__(self, module: Module) -> None:
        self.values: dict[Value, Span] = {}
        self.nodes: dict[Node, Span] = {}
        self._graphs, self._now = module.graphs, 1  # 0 is for what never runs
        self._walk(module.main)

    def _walk(self, graph: Graph) -> None:
        self._use(graph.inputs)
        for node in graph:
            self._now += 1
            start = self.nodes[node].first if node in self.nodes else self._now
            self._use(node.results)
            for callee in node.callees():
                self._now += 1
                self._walk(self._graphs[callee])
            self._use(node.values)
            self.nodes[node] = Span(start, self._now)
        self._use(graph.outputs)

    def _use(self, values: Iterable[Value]) -> None:
        now = Span(self._now, self._now)
        for value in values:
            if not (value.is_stored or value.is_variable):
                self.values[value] = self.values.get(value, now).joined(now)


def peak_bytes(module: Module) -> int:
    """The most bytes of inputs and results that are alive at once."""
    spans = Lifetimes(module).values
    return max(load_profile((span, bytes_of(value)) for value, span in spans.items()))
