"""Constants are computed at once, since later converters need shapes and axes as numbers."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Node, NotStatic, Value
from circle_inference.api import known_elements
from circle_interpreter.api import Interpreter

_MAX_GROWTH = 1 << 16
"""What a result may have beyond its operands: enough for any arithmetic on shapes."""


def fold(node: Node, interpreter: Interpreter) -> None:
    """If the results of a new node are known, takes it out and gives it constants for results."""
    graph = node.graph
    if graph is None or graph.has_effects(node) or node.callees():
        return
    if (arrays := _results(node, interpreter)) is not None:
        graph.erase(node)
        node.results = tuple(
            Value.constant(array, result.dtype, result.name)
            for result, array in zip(node.results, arrays, strict=True)
        )


def _results(node: Node, interpreter: Interpreter) -> list[Array] | None:
    operands = set(filter(None, node.operands))
    if any(value.is_quantized or value.is_variable or not value.has_rank for value in node.values):
        return None
    if not all(value.is_constant for value in operands):
        return _static_lengths(node.result) if len(node.results) == 1 else None
    if not (all(result.is_static for result in node.results) and interpreter.can_run(node)):
        return None
    added = sum(result.dtype.bytes_for(result.size) for result in node.results)
    if added > sum(value.stored_bytes for value in operands) + _MAX_GROWTH:
        return None
    return interpreter.evaluate(node, [value.data if value else None for value in node.operands])


def _static_lengths(value: Value) -> list[Array] | None:
    """Part of a shape may be static where the whole is not."""
    try:
        elements = known_elements(value)
    except NotStatic:
        return None
    return None if None in elements else [np.reshape(np.array(elements), value.static_shape)]
