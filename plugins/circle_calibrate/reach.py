"""How far a model can be run when some operator has no kernel."""

from __future__ import annotations

from collections.abc import Iterator

from circle_core import Graph, Module, Node, ops
from circle_interpreter.api import Interpreter, NoKernel

_WAYS_ON = (
    "--target with a runtime that is installed and has the operator",
    "a plugin that gives the kernel, through the hook circle_kernels",
    "--change-outputs, to cut the model ahead of the operator",
    "--quantize w8 or float16, which need no ranges",
)


def unreachable(module: Module, interpreter: Interpreter) -> dict[Node, Node]:
    """The nodes that cannot be run, in order, each with the operator that has no kernel."""
    found: dict[Node, Node] = {}
    for graph in module.graphs:
        for node in graph:
            producers = (value.producer for value in node.operands if value)
            inherited = next((found[each] for each in producers if each in found), None)
            lacking = (each for each in with_callees(node) if not interpreter.can_run(each))
            if cause := inherited or next(lacking, None):
                found[node] = cause
    return found


def reach_all_layers(module: Module, interpreter: Interpreter) -> list[Node]:
    """Borrows the kernels without which a layer would get no ranges. Gives their operators.

    Other operators lose little if they stay float for want of a range.
    """
    borrowed = []
    while blocked := _blocked_layer(unreachable(module, interpreter)):
        layer, cause = blocked
        if reason := interpreter.borrow(cause):
            raise NoKernel(
                f"there is no kernel for {cause}, and {layer} after it needs ranges",
                reason,
                "the ways on:",
                *(f"  {way}" for way in _WAYS_ON),
            )
        borrowed.append(cause)
    return borrowed


def cut_off_unreachable(module: Module, interpreter: Interpreter) -> None:
    """Removes the nodes that cannot be run. Their graphs lose the outputs that those gave."""
    lost = unreachable(module, interpreter)
    graphs: dict[Graph, None] = {node.graph: None for node in lost if node.graph}
    for graph in graphs:
        graph.outputs = [value for value in graph.outputs if value.producer not in lost]
    for node in reversed(lost):
        assert node.graph is not None
        node.graph.erase(node)


def _blocked_layer(lost: dict[Node, Node]) -> tuple[Node, Node] | None:
    pairs = ((inner, cause) for node, cause in lost.items() for inner in with_callees(node))
    return next(((node, cause) for node, cause in pairs if _has_weights_or_state(node)), None)


def _has_weights_or_state(node: Node) -> bool:
    keeps_state = any(value.is_variable for value in node.values)
    return keeps_state or isinstance(node, ops.Weighted | ops.BatchMatMul | ops.AssignVariable)


def with_callees(node: Node) -> Iterator[Node]:
    """The node, and all that the subgraphs which it runs hold."""
    yield node
    if node.graph and node.graph.module:
        for graph in node.graph.module.called_by([node]):
            yield from graph
