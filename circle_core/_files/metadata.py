"""Metadata that describe the operators, and so are written anew when those change."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import pairwise

from .. import ops
from .._ir.graph import Graph
from .._ir.module import Module
from .._ir.types import DType

CONTROL_DEPENDENCIES, MIN_RUNTIME_VERSION = "model_control_dependencies", "min_runtime_version"
_CONTROL_DEPENDENCIES_VERSION = 1


def control_dependencies(module: Module) -> bytes:
    """Edges that keep a delegate from reordering the operators that have effects.

    No pass reorders those, so a chain through them all implies every edge that the file had.
    """
    numbers = [_CONTROL_DEPENDENCIES_VERSION, len(module.graphs)]
    for graph in module.graphs:
        edges = list(pairwise(_positions_of_effects(graph)))
        # The ends of an edge are signed, and zigzag coding doubles those that aren't negative.
        numbers += [len(edges), *(2 * end for edge in edges for end in edge)]
    return b"".join(map(_varint, numbers))


def _positions_of_effects(graph: Graph) -> list[int]:
    return [
        position
        for position, node in enumerate(graph)
        if isinstance(node, ops.Effectful)
        or node.callees()
        or any(value.is_variable or value.dtype is DType.RESOURCE for value in node.values)
    ]


def _varint(number: int) -> bytes:
    rest, low = divmod(number, 128)
    return bytes([low + 128]) + _varint(rest) if rest else bytes([low])


def min_runtime_version(stated: bytes, releases: Iterable[str]) -> bytes:
    """The latest of those releases, if it is later than the one that the file states."""
    needed = max((_numbers(release.encode()) for release in releases), default=())
    if not needed or needed <= _numbers(stated):
        return stated
    return ".".join(map(str, needed)).encode().ljust(16, b"\0")  # as LiteRT's converter pads it


def _numbers(release: bytes) -> tuple[int, ...]:
    return (*map(int, re.findall(rb"\d{1,9}", release)), 0, 0, 0)[:3]
