"""A float model that imitates a quantized one."""

from __future__ import annotations

from circle_core import DType, Graph, Node, Pass, Value, ops

from ..constants import dequantized
from ..conversions import same_encoding
from ..rules import is_real


class FakeQuantize(Pass):
    """Computes in float, and rounds each activation by a Quantize and a Dequantize."""

    name = "fake_quantize"
    also_known_as = "ConvertToFakeQuantizedModelPass"
    lossy = True

    def run(self, graph: Graph) -> bool:
        quantized = [value for value in graph.values() if _is_plainly_quantized(value)]
        # A layer updates its variable in place, and would lose its state to a rounded copy.
        exact = {
            value
            for value in quantized
            if value.is_variable or not value.users or _only_copies(value)
        }
        first = next(iter(graph), None)
        for value in quantized:
            if value.is_stored:
                graph.replace_uses(value, dequantized(value))
                continue
            integers = value.copy()
            value.dtype, value.qparam = DType.FLOAT32, None
            if value not in exact:
                _round(graph, value, integers, first)
        for node in graph:
            if isinstance(node, ops.Cast):
                node.complete()
            elif isinstance(node, ops.Quantize | ops.Dequantize) and _is_idle(graph, node):
                graph.substitute(node.result, node.input)
                graph.erase(node)
        return bool(quantized)


def _is_plainly_quantized(value: Value) -> bool:
    return value.is_quantized and not (value.qparam and value.qparam.details)


def _only_copies(value: Value) -> bool:
    """Whether its elements are on its grid as they come. Like ONE, we round after Pad and resizes."""
    node = value.producer
    if isinstance(node, ops.Pad | ops.ResizeNearestNeighbor):
        return False
    if not isinstance(node, ops.MovesData | ops.Join):
        return False
    return all(same_encoding(other, value) for other in node.operands if other and is_real(other))


def _round(graph: Graph, value: Value, integers: Value, first: Node | None) -> None:
    rounded = value.copy()
    integers.name = f"{value.name}_FQ_Quantize"
    rounded.name = f"{integers.name}_FQ_Dequantize"
    if value.is_output and value.producer:
        rounded.name, value.name = value.name, f"{value.name}_FQ"
    graph.replace_uses(value, rounded)
    quantize = graph.insert(ops.Quantize([value], [integers]), after=value.producer, before=first)
    graph.insert(ops.Dequantize([integers], [rounded]), after=quantize)


def _is_idle(graph: Graph, node: ops.Quantize | ops.Dequantize) -> bool:
    is_float = node.input.dtype is node.result.dtype is DType.FLOAT32
    return is_float and graph.can_substitute(node.result, node.input)
