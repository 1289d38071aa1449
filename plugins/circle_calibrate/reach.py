"""How far a model can be run when some operator has no kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from circle_core import Graph, Module, Node, ops
from circle_interpreter.api import NoKernel

CanRun = Callable[[Node], bool]


def unreachable(module: Module, can_run: CanRun) -> dict[Node, Node]:
    """The nodes that cannot be run, in order, each with the operator that has no kernel."""
    found: dict[Node, Node] = {}
    for graph in module.graphs:
        for node in graph:
            producers = (value.producer for value in node.operands if value)
            inherited = next((found[each] for each in producers if each in found), None)
            lacking = (each for each in _with_callees(node) if not can_run(each))
            if cause := inherited or next(lacking, None):
                found[node] = cause
    return found


def needing_ranges(lost: dict[Node, Node]) -> Node | None:
    """An unreachable layer. Other operators lose little if they stay float for want of a range."""
    inner = (each for node in lost for each in _with_callees(node))
    return next((node for node in inner if _has_weights_or_state(node)), None)


def refusal(layer: Node, lost: dict[Node, Node]) -> NoKernel:
    cause = lost.get(layer) or next(iter(lost.values()))
    return NoKernel(
        f"there is no kernel for {cause}, and {layer} after it needs ranges. The ways on:",
        "--target with a runtime that is installed and has the operator, such as litert",
        "a plugin that gives the kernel, through the hook circle_kernels",
        "--change-outputs, to cut the model ahead of the operator",
        "--quantize w8 or float16, which need no ranges",
    )


def cut_off(lost: dict[Node, Node]) -> None:
    """Removes the nodes. Their graphs lose the outputs that those gave."""
    graphs: dict[Graph, None] = {node.graph: None for node in lost if node.graph}
    for graph in graphs:
        graph.outputs = [value for value in graph.outputs if value.producer not in lost]
    for node in reversed(lost):
        assert node.graph is not None
        node.graph.erase(node)


def _has_weights_or_state(node: Node) -> bool:
    keeps_state = any(value.is_variable for value in node.values)
    return keeps_state or isinstance(node, ops.Weighted | ops.BatchMatMul | ops.AssignVariable)


def _with_callees(node: Node) -> Iterator[Node]:
    """The node, and all that the subgraphs which it runs hold."""
    pending, entered = [node], set[int]()
    for inner in pending:
        yield inner
        for callee in sorted(set(inner.callees()) - entered):
            module = inner.graph.module if inner.graph else None
            assert module is not None
            entered.add(callee)
            pending += module.graphs[callee].nodes
