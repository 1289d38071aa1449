"""Regions of a graph that can run as one operator, as an accelerator takes them."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from .._ir.graph import Graph
from .._ir.node import Node
from .._ir.value import Value


class Region:
    """Some operators of one graph, and the values that cross their border."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._members = dict.fromkeys(nodes)
        graph = next((node.graph for node in self._members), None)
        if graph is None:
            raise ValueError("a region needs at least one operator of a graph")
        self._graph = graph

    @property
    def nodes(self) -> list[Node]:
        """In the order in which they run."""
        return [node for node in self._graph.span(self._members) if node in self._members]

    @property
    def inputs(self) -> list[Value]:
        """What they read from outside. Constants aren't among these."""
        read = dict.fromkeys(value for node in self.nodes for value in filter(None, node.operands))
        return [value for value in read if not (value.is_stored or value.producer in self._members)]

    @property
    def outputs(self) -> list[Value]:
        """Those of their results that are read outside."""
        results = (result for node in self.nodes for result in node.results)
        return [result for result in results if not result.users <= self._members.keys()]

    def extract(self) -> Graph:
        """A graph of its own with copies of the operators, from `inputs` to `outputs`."""
        return self._graph._copy_part(self.inputs, self.nodes, self.outputs)

    def _dependents(self) -> list[Node]:
        """The other operators that run before the last member, and must wait for the region."""
        members, waiting = self._members, dict[Node, None]()
        effects_wait = False
        for node in self._graph.span(members):
            if node in members:
                continue
            sources = [value.producer for value in filter(None, node.operands)]
            has_effects = self._graph.has_effects(node)
            needs_region = any(source in members or source in waiting for source in sources)
            if needs_region or (has_effects and effects_wait):
                waiting[node] = None
                effects_wait |= has_effects
        return list(waiting)


def partition(graph: Graph, accepts: Callable[[Node], object]) -> list[Region]:
    """The accepted operators, in few regions that can each run without a break.

    An operator joins the earliest region after all that it depends on. Those with side effects
    stay outside.
    """
    # Stages alternate: the even ones are regions, and the odd ones run between them.
    stages: dict[Node | None, int] = {None: 0}
    regions: dict[int, list[Node]] = {}
    latest_effect = 0
    for node in graph:
        stage = max((stages[value.producer] for value in filter(None, node.operands)), default=0)
        if graph.has_effects(node):
            stages[node] = latest_effect = max(stage, latest_effect) | 1
        elif accepts(node):
            stages[node] = stage + stage % 2
            regions.setdefault(stages[node], []).append(node)
        else:
            stages[node] = stage | 1
    return [Region(regions[stage]) for stage in sorted(regions)]
