"""The clamps that a quantized tensor's own range makes idle."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Graph, Node, Pass, Phase, Value, ops, require

from .clamps import RANGES, Range

_BOUNDS: dict[type[Node], Range] = {**RANGES, ops.Relu0To1: (0, 1)}
_CLAMPS = (*_BOUNDS, ops.Maximum, ops.Minimum)


class RemoveIdleClamps(Pass):
    """relu(x)  =  x, if x is quantized and has no level below zero; likewise for every clamp

    It runs last, when all scales are settled.
    """

    name = "remove_idle_clamps"
    phase = Phase.FINISH

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            if isinstance(node, _CLAMPS) and node.result.is_quantized and not node.is_opaque:
                with self.transaction(node) as edit:
                    x, bounds = _clamped(node)
                    require(_lies_within(x, bounds), "some levels are beyond its bounds")
                    edit.replace(node.result, x)
                changed |= bool(edit)
        return changed


def _clamped(node: Node) -> tuple[Value, Range]:
    """What the node clamps, and to which real numbers."""
    if isinstance(node, ops.Unary):
        return node.input, _BOUNDS[type(node)]
    assert isinstance(node, ops.Binary)
    x, bound = (node.y, node.x) if node.x.is_constant else (node.x, node.y)
    require(bound.grid == x.grid and bound.size, "the bound has another scale")
    assert bound.qparam is not None
    numbers = bound.qparam.dequantize(bound.data)
    is_floor = isinstance(node, ops.Maximum)
    return x, (numbers.max(), math.inf) if is_floor else (-math.inf, numbers.min())


def _lies_within(x: Value, bounds: Range) -> bool:
    """Kernels round their bounds to levels, so those are what counts."""
    if not (x.qparam and x.is_quantized and x.qparam.is_per_tensor):
        return False
    return tuple(x.qparam.quantize(np.array(bounds), x.dtype)) == x.dtype.limits
