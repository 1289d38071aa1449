"""A model's entry point, made runnable by cutting out the operators that have no kernel."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Array, Context, Graph, Module, Node

from ..execution import Interpreter


def entry_points(module: Module) -> dict[str, Graph]:
    """The main graph under the empty name, and any other under its signature's key."""
    others = {each.key: module.graphs[each.graph] for each in module.signatures if each.graph}
    return {"": module.main, **others}


class Runnable:
    """A private copy of an entry point.

    The results of an operator that was cut out are further inputs, and its computed operands
    further outputs. So all that surrounds it can still be compared.

    Attributes:
        cut: The operators without a kernel.
        own_inputs: How many of the graph's inputs are the model's.
    """

    def __init__(
        self, context: Context, module: Module, entry: str, *, like_target: bool = False
    ) -> None:
        self.graph = entry_points(module.copy())[entry]
        self.own_inputs = len(self.graph.inputs)
        self.cut: list[Node] = []
        self._interpreter = Interpreter(context, like_target=like_target)
        for node in self.graph:
            if lacking := self._without_kernel(node):
                self.cut.append(lacking)
                self._cut_out(node)

    def run(self, sample: Sequence[Array]) -> list[Array]:
        """From real numbers to real numbers."""
        return self._interpreter.run_real(self.graph, sample)

    def _without_kernel(self, node: Node) -> Node | None:
        """The node, or one in the subgraphs that it runs."""
        assert self.graph.module is not None
        pending, entered = [node], set[int]()
        for inner in pending:
            if not self._interpreter.can_run(inner):
                return inner
            for callee in set(inner.callees()) - entered:
                entered.add(callee)
                pending += self.graph.module.graphs[callee].nodes
        return None

    def _cut_out(self, node: Node) -> None:
        graph = self.graph
        for result in node.results:
            graph.inputs.append(result.copy())
            graph.replace_uses(result, graph.inputs[-1])
        graph.outputs += tuple(value for value in node.operands if value and value.producer)
        graph.erase(node)
