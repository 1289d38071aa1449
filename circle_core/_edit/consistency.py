"""What must hold of any module, whether it was just read or is about to be written."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter

from .._errors import ModelError
from .._ir.graph import Graph
from .._ir.module import Module
from .._ir.node import Node
from .._limits import MAX_SUBGRAPH_NESTING


def check_module(module: Module) -> None:
    if not module.graphs:
        raise ModelError("the model has no subgraph")
    for graph in module.graphs:
        _check_order(graph)
    _check_calls(module)


def check_operands(node: Node) -> None:
    operands = node.operands
    for declared in node.declared_operands.values():
        is_present = declared.index < len(operands) and operands[declared.index] is not None
        if not (is_present or declared.optional) or (declared.variadic and None in operands):
            raise ModelError(f"{node} lacks its operand `{declared.name}`")
    if not node.results and node.declared_operands and node.result_count:
        raise ModelError(f"a {node.kind} has no result")


def _check_order(graph: Graph) -> None:
    done: set[Node | None] = {None}
    for node in (*graph.nodes, graph._exit):
        check_operands(node)
        for value in node.operands:
            if value is not None and value.producer not in done:
                raise ModelError(
                    f"{node} reads {value.name!r} before it is computed: "
                    "the operators are out of order, or form a cycle"
                )
        done.add(node)


def _check_calls(module: Module) -> None:
    calls: dict[int, set[int]] = {number: set() for number in range(len(module.graphs))}
    for number, graph in enumerate(module.graphs):
        for node in graph.nodes:
            for callee in node.callees():
                if callee not in calls:
                    raise ModelError(f"{node} calls subgraph {callee}, of {len(calls)}")
                calls[number].add(callee)
    depth: dict[int, int] = {}
    try:
        for number in TopologicalSorter(calls).static_order():
            depth[number] = 1 + max((depth[callee] for callee in calls[number]), default=0)
    except CycleError as error:
        cycle = " -> ".join(map(str, reversed(error.args[1])))
        raise ModelError(f"subgraphs call each other in a cycle: {cycle}") from None
    if max(depth.values()) > MAX_SUBGRAPH_NESTING:
        raise ModelError(f"subgraphs are nested more than {MAX_SUBGRAPH_NESTING} deep")
