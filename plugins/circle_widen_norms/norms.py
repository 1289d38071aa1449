"""Recognises a norm in any spelling, by what all have in common: the root of a sum of squares."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from circle_core import Graph, Node, Value, ops

_ADJUSTMENTS = ops.Arithmetic, ops.Maximum, ops.Relu, ops.View
"""Between the sum and its root, exporters add epsilon, divide by the count, or subtract the mean²."""
_MOST_ADJUSTMENTS = 6


class Norm(NamedTuple):
    """`root(adjusted(total(squares)))`, of a layer, RMS, group, instance or L2 norm."""

    squares: Value
    total: Value
    root: Node


def find_norms(graph: Graph) -> Iterator[Norm]:
    """Those that are spelled out in the graph, in its order."""
    for node in graph:
        if isinstance(node, ops.Mean | ops.Sum | ops.AveragePool2D):
            squares = node.input
            while isinstance(squares.producer, ops.View | ops.Transpose):
                squares = squares.producer.input
            if _is_square(squares.producer) and (root := _root_of(node.result, _MOST_ADJUSTMENTS)):
                yield Norm(squares, node.result, root)


def _is_square(node: Node | None) -> bool:
    is_product = isinstance(node, ops.Mul) and node.x is node.y
    return is_product or isinstance(node, ops.Square | ops.SquaredDifference) or _power(node) == 2


def _root_of(value: Value, steps: int) -> Node | None:
    for user in value.users:
        if isinstance(user, ops.Sqrt | ops.Rsqrt) or abs(_power(user)) == 0.5:
            return user
        if steps and isinstance(user, _ADJUSTMENTS) and (root := _root_of(user.result, steps - 1)):
            return root
    return None


def _power(node: Node | None) -> float:
    """The exponent of a Pow that has a single one; else 0."""
    is_plain = isinstance(node, ops.Pow) and node.y.is_constant and node.y.size == 1
    return float(node.y.data.item()) if isinstance(node, ops.Pow) and is_plain else 0
