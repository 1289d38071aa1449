"""What the checks of a quantized model have in common."""

from __future__ import annotations

from collections.abc import Iterable
from typing import ClassVar, NamedTuple

from circle_core import Graph, ModelError, Module, Node, Value

from .stage import Stage


class Fault(NamedTuple):
    """What is wrong with a tensor. `found` and `expected` continue "it has ..."."""

    value: Value
    found: str
    expected: str


class Verifier(Stage):
    """A stage that changes nothing, and ends the run with all the faults that it finds."""

    lossy = False
    provides = ("verdict",)
    weights_only = True
    needs_quantized = True
    subject: ClassVar[str]
    """What it checks, to continue "wrong ..."."""

    def faults(self, node: Node) -> Iterable[Fault]:
        """What is wrong with the tensors of one node."""
        raise NotImplementedError

    def run_module(self, module: Module) -> bool:
        found: dict[Fault, Node] = {}
        for graph in module.graphs:
            for node in graph:
                for fault in () if self._is_meant_to_be_float(node) else self.faults(node):
                    found.setdefault(fault, node)
        if found:
            raise ModelError(
                f"wrong {self.subject} in {len({fault.value for fault in found})} of the tensors",
                *(
                    f"{value.name!r} of {node.kind} has {held}, expected {expected}"
                    for (value, held, expected), node in found.items()
                ),
            )
        return super().run_module(module)

    def run(self, graph: Graph) -> bool:
        return False

    def _counts_as_quantized(self, value: Value) -> bool:
        return value.is_quantized
