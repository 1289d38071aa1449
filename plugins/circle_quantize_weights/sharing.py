"""Which operators read the same weights, in whatever signature."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator

from circle_core import Module, Node, Value


class SharedWeights:
    """The readers of each constant. Tensors of several graphs that are one array count as one."""

    def __init__(self, module: Module) -> None:
        self._readers: defaultdict[Hashable, dict[Node, Value]] = defaultdict(dict)
        for graph in module.graphs:
            for value in graph.values():
                if value.is_constant:
                    self._readers[value.storage_key].update(dict.fromkeys(value.users, value))

    def readers(self, constant: Value) -> dict[Node, Value]:
        """Each with its own tensor for the constant."""
        return self._readers.get(constant.storage_key) or dict.fromkeys(constant.users, constant)

    def __iter__(self) -> Iterator[dict[Node, Value]]:
        """The `readers` of each constant."""
        return iter(self._readers.values())
