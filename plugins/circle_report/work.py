"""How much work a model is, so that a measurement can stay within a limit."""

from __future__ import annotations

import math

from circle_core import Graph, Node, Value, ops
from circle_quantization.api import Recipe

_PRODUCTS_PER_ELEMENT = 100
_ELEMENTS_PER_CALL = 1000


def size_of(value: Value) -> int:
    """The number of elements, with unknown dimensions as 1."""
    return math.prod(dim or 1 for dim in value.shape)


def products_of(node: Node, recipe: Recipe) -> int:
    """About how many multiplications a run of the node takes."""
    if isinstance(node, ops.BatchMatMul) and node.result.rank:
        return size_of(node.x) * (node.result.shape[-1] or 1)
    if (layer := recipe.layer_of(node)) and layer.filter.rank:
        return size_of(node.result) * size_of(layer.filter) // (layer.filter.shape[layer.axis] or 1)
    return sum(map(size_of, node.results))


def work_of(graph: Graph, recipe: Recipe) -> int:
    """The interpreter's effort for one sample, in elements. Unlike a clock, it is reproducible."""
    products = sum(products_of(node, recipe) for node in graph)
    elements = sum(size_of(value) for value in graph.values() if not value.is_stored)
    return 1 + elements + products // _PRODUCTS_PER_ELEMENT + _ELEMENTS_PER_CALL * len(graph)
