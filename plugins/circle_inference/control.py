"""Shape rules of operators that run subgraphs.

A runtime resizes a subgraph to what it is given, so the shapes inside one prove little. These
rules only fill in results of which the file gives no shape.
"""

from __future__ import annotations

from circle_core import Graph, Node, NotStatic, OpTable, Shape, ShapeRule, Value, ops

from .dims import expect

rules: OpTable[ShapeRule] = OpTable()


def callee(node: Node, index: int) -> Graph:
    """The subgraph whose outputs become the node's results."""
    module = node.graph.module if node.graph else None
    if module is None:
        raise NotStatic("the node is in no module yet")
    graph = module.graphs[index]
    given, wanted = len(graph.outputs), len(node.results)
    expect(given == wanted, f"it has {wanted} results, and subgraph {index} gives {given}")
    return graph


@rules.register(ops.If)
def if_(node: ops.If) -> list[Shape | None]:
    then, otherwise = (callee(node, index).outputs for index in node.callees())
    return list(map(_either, node.results, then, otherwise))


@rules.register(ops.While)
def while_(node: ops.While) -> list[Shape | None]:
    body = callee(node, node.body_subgraph_index)
    return list(map(_either, node.results, node.inputs, body.outputs))


def _either(result: Value, one: Value, other: Value) -> Shape | None:
    if result.has_rank or not (one.has_rank and other.has_rank) or one.rank != other.rank:
        return None
    return tuple(a if a == b else None for a, b in zip(one.shape, other.shape, strict=True))
