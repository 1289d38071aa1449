"""Quantize and Dequantize operators, between tensors that differ in type or parameters."""

from __future__ import annotations

from circle_core import DType, Graph, Node, QParam, Value, ops


def insert_conversion(
    graph: Graph, source: Value, dtype: DType, qparam: QParam | None, *, before: Node | None
) -> Value:
    """`source` in another type or under other parameters, from a new node ahead of `before`."""
    operator = ops.Dequantize if dtype is DType.FLOAT32 else ops.Quantize
    shape = source.shape if source.has_rank else None
    result = Value(dtype, shape, f"{source.name}_{operator.__name__}", qparam=qparam)
    graph.insert(operator([source], [result]), before=before)
    return result


def convert_after(node: Node, result: Value, dtype: DType, qparam: QParam | None) -> Value:
    """Makes `node` compute `result` in another type first, and convert it. Gives the new tensor."""
    assert node.graph is not None
    inner = result.copy()
    inner.name, inner.dtype, inner.qparam = f"{result.name}_{dtype}", dtype, qparam
    inner.producer = node
    node.results = tuple(inner if value is result else value for value in node.results)
    operator = ops.Dequantize if result.dtype is DType.FLOAT32 else ops.Quantize
    node.graph.insert(operator([inner], [result]), after=node)
    return inner


def convert_input(graph: Graph, inner: Value, dtype: DType, qparam: QParam | None) -> None:
    """Makes the graph take an input in another type, and convert it to the one that it had."""
    outer = inner.copy()
    outer.dtype, outer.qparam = dtype, qparam
    graph.inputs[graph.inputs.index(inner)] = outer
    if inner.users:
        first = next(iter(graph), None)
        converted = insert_conversion(graph, outer, inner.dtype, inner.qparam, before=first)
        graph.replace_uses(inner, converted)


def same_encoding(first: Value, second: Value) -> bool:
    """Whether equal elements of the two stand for equal numbers."""
    return first.dtype is second.dtype and first.grid == second.grid
