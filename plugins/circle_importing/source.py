"""A foreign graph, in the form that every front end reads its files into."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from circle_core import ModelError


class Operation(NamedTuple):
    """A node of a foreign graph. An empty name stands for an input or output that is left out.

    Attributes:
        version: That of the operator set which it is from.
        dependencies: What it needs beside its inputs, such as the tensors that its bodies read.
    """

    kind: str
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]
    version: int = 0
    dependencies: Sequence[str] = ()

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    @property
    def needs(self) -> list[str]:
        """The names of all tensors that must be there before it runs."""
        return [name for name in (*self.inputs, *self.dependencies) if name]


class SourceGraph(NamedTuple):
    """A whole graph, or the body of a branch or a loop. Its operations may be in any order."""

    inputs: Sequence[str]
    operations: Sequence[Operation]
    outputs: Sequence[str]

    @property
    def captured(self) -> list[str]:
        """The tensors that it reads from the graphs around it."""
        own = {*self.inputs, *(name for each in self.operations for name in each.outputs)}
        read = [*(name for each in self.operations for name in each.needs), *self.outputs]
        return [name for name in dict.fromkeys(read) if name not in own]

    def schedule(self, outer: Container[str] = ()) -> list[Operation]:
        """The operations that the outputs need, each after those that it reads.

        They keep their order where that works, and lose the outputs that nothing reads.
        """
        producers, inputs = self._producers(), set(self.inputs)

        def sources(reader: object, names: Sequence[str]) -> Iterator[int]:
            for name in names:
                if name in producers and name not in inputs:
                    yield producers[name]
                elif name not in inputs and name not in outer:
                    raise ModelError(f"{reader} needs {name!r}, which nothing computes")

        def depth_first(roots: Iterator[int]) -> list[int]:
            done: dict[int, None] = {}
            path = {-1: roots}
            while path:
                place = next(reversed(path))
                source = next((each for each in path[place] if each not in done), None)
                if source is None:
                    done[path.popitem()[0]] = None
                elif source in path:
                    raise ModelError(f"{self.operations[source]} is part of a cycle")
                else:
                    path[source] = sources(self.operations[source], self.operations[source].needs)
            return list(done)[:-1]

        needed = depth_first(sources("an output", self.outputs))
        ordered = [self.operations[place] for place in depth_first(iter(sorted(needed)))]
        read = {*self.outputs, *(name for each in ordered for name in each.needs)} - inputs
        return [
            each._replace(outputs=[name if name in read else "" for name in each.outputs])
            for each in ordered
        ]

    def _producers(self) -> dict[str, int]:
        producers: dict[str, int] = {}
        for place, operation in enumerate(self.operations):
            for name in filter(None, operation.outputs):
                if name in producers:
                    raise ModelError(f"two tensors are called {name!r}")
                producers[name] = place
        return producers
