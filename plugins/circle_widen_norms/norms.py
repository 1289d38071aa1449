"""Recognises a norm in any spelling, by what all have in common: the root of a sum of squares."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from circle_core import Graph, Node, Value, ops

_ADJUSTMENTS = ops.Arithmetic, ops.Maximum, ops.Relu, ops.View, ops.Conv2D
"""Between the sum and its root, exporters add epsilon, divide by the count, or subtract the mean².

A group norm may average the channels of each group with a convolution.
"""
_MOST_ADJUSTMENTS = 6


class Norm(NamedTuple):
    """`root(adjusted(total(squares)))`, of a layer, RMS, group, instance or L2 norm.

    Attributes:
        adjustments: The operators from the total to the root.
    """

    squares: Value
    total: Value
    adjustments: Sequence[Node]
    root: Node


def find_norms(graph: Graph) -> Iterator[Norm]:
    """Those that are spelled out in the graph, in its order."""
    for node in graph:
        if isinstance(node, ops.Mean | ops.Sum | ops.AveragePool2D):
            squares = node.input
            while isinstance(squares.producer, ops.View | ops.Transpose):
                squares = squares.producer.input
            if _is_square(squares.producer) and (path := _path_to_root(node.result)):
                yield Norm(squares, node.result, path[:-1], path[-1])


def _is_square(node: Node | None) -> bool:
    is_product = isinstance(node, ops.Mul) and node.x is node.y
    return is_product or isinstance(node, ops.Square | ops.SquaredDifference) or _power(node) == 2


def _path_to_root(value: Value, steps: int = _MOST_ADJUSTMENTS) -> list[Node]:
    for user in value.users:
        if isinstance(user, ops.Sqrt | ops.Rsqrt) or abs(_power(user)) == 0.5:
            return [user]
        is_adjustment = steps and isinstance(user, _ADJUSTMENTS)
        if is_adjustment and (rest := _path_to_root(user.result, steps - 1)):
            return [user, *rest]
    return []


def _power(node: Node | None) -> float:
    """The exponent of a Pow that has a single one; else 0."""
    if isinstance(node, ops.Pow) and node.y.is_constant and node.y.size == 1:
        return float(node.y.data.item())
    return 0
