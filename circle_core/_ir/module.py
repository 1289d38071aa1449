"""Modules: all that a model file holds."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .graph import Graph
from .node import Node


class Signature(NamedTuple):
    """A named entry point: aliases for positions among a graph's inputs and outputs."""

    key: str
    graph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


class Module:
    """A model. Its first graph is the main one; operators call the others by index.

    Attributes:
        metadata: Named blocks of bytes, in the file's order.
        derived_metadata: Blocks that depend on how the tensors are numbered. Each is computed when
            the module is written, and replaces any of its name. None leaves it out.
        archive: The zip archive that was appended to the file, if any.
        format: The suffix of the format that it was read from.
    """

    def __init__(self, graphs: Iterable[Graph] = (), description: str = "") -> None:
        self.graphs: list[Graph] = []
        self.description = description
        self.signatures: list[Signature] = []
        self.metadata: list[tuple[str, bytes]] = []
        self.derived_metadata: dict[str, Callable[[Module], bytes | None]] = {}
        self.archive: bytes | None = None
        self.format = ".circle"
        self._origin: Any = None  # how the file that it came from was laid out
        self._extras: dict[str, Any] = {}  # what only reader and writer care for
        for graph in graphs:
            self.add(graph)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.graphs))

    @property
    def main(self) -> Graph:
        """The first graph, which a runtime runs unless it is given a signature."""
        return self.graphs[0]

    @property
    def operator_count(self) -> int:
        """The number of nodes in all graphs."""
        return sum(map(len, self.graphs))

    def add(self, graph: Graph) -> int:
        """Adds a subgraph and returns its index."""
        graph.module = self
        self.graphs.append(graph)
        return len(self.graphs) - 1

    @property
    def entry_graphs(self) -> list[Graph]:
        """The graphs that no operator calls."""
        nodes = (node for graph in self.graphs for node in graph.nodes)
        called = {index for node in nodes for index in node.callees()}
        return [graph for index, graph in enumerate(self.graphs) if index not in called]

    def called_by(self, nodes: Iterable[Node]) -> list[Graph]:
        """The graphs that these nodes run, however indirectly. Each comes once, the nearest first."""
        pending, entered = list(nodes), dict[int, Graph]()
        for node in pending:
            for index in node.callees():
                if index not in entered:
                    entered[index] = self.graphs[index]
                    pending += entered[index].nodes
        return list(entered.values())

    def remove_unused(self, suspects: Iterable[Graph]) -> list[Graph]:
        """Removes, and returns, those of `suspects` that nothing calls, and what only they call.

        The others move up, and calls and signatures follow them.
        """
        nodes = [node for graph in self.graphs for node in graph]
        if any(node.is_opaque for node in nodes):  # it may call a subgraph unseen
            return []
        calls = Counter(index for node in nodes for index in node.callees())
        calls.update([0, *(signature.graph for signature in self.signatures)])
        pending = [self.graphs.index(graph) for graph in suspects if graph.module is self]
        unused: set[int] = set()
        for index in pending:
            if not calls[index] and index not in unused:
                unused.add(index)
                callees = [callee for node in self.graphs[index] for callee in node.callees()]
                calls.subtract(callees)
                pending += callees
        removed = [self.graphs[index] for index in sorted(unused)]
        self._keep([index for index in range(len(self.graphs)) if index not in unused])
        for graph in removed:
            graph.module = None
        return removed

    def _keep(self, indices: list[int]) -> None:
        new = {old: place for place, old in enumerate(indices)}
        self.graphs[:] = [self.graphs[index] for index in indices]
        self.signatures = [each._replace(graph=new[each.graph]) for each in self.signatures]
        for node in (node for graph in self.graphs for node in graph):
            for name in node._subgraph_options:
                held = node.options[name]
                moved = tuple(map(new.get, held)) if isinstance(held, tuple) else new[held]
                setattr(node, name, moved)

    def copy(self) -> Module:
        """An independent module that shares only the elements of constants."""
        twin = Module((graph.copy() for graph in self.graphs), self.description)
        twin.signatures, twin.metadata = list(self.signatures), list(self.metadata)
        twin.derived_metadata = dict(self.derived_metadata)
        twin.archive, twin.format = self.archive, self.format
        twin._origin, twin._extras = self._origin, self._extras
        return twin
