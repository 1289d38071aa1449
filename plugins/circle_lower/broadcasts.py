"""Implicit broadcasts, made explicit."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Builder, Node, Pass, Value, ops, require
from circle_core.patterns import Select, op, var

from .lowering import Lowering, is_per_tensor
from .ranks import merged_elementwise
from .shaping import reshaped


def stretched(build: Builder, x: Value, shape: Sequence[int]) -> Value:
    shape = tuple(shape)
    if x.size == np.prod(shape):
        return reshaped(build, x, shape)
    require(is_per_tensor(x), f"{x.name!r} has a scale for each channel")
    if not x.is_constant:
        return build.broadcast_to(x, shape)
    require(x.dtype.bytes_for(int(np.prod(shape))) <= MAX_COMPUTED_BYTES, "it would be too large")
    return x.derive(lambda data: np.broadcast_to(data, shape), shape=shape, qparam=x.qparam)


class ExpandBroadcast(Lowering):
    """x + y  =  broadcast_to(x) + broadcast_to(y), and likewise for all that broadcast"""

    name = "expand_broadcast"
    quantized = True
    pattern = op(ops.Binary, ops.SelectV2)()

    def replace(self, build: Builder, root: Node) -> Value:
        shape, operands = root.result.static_shape, list(filter(None, root.operands))
        require(any(each.shape != shape for each in operands), "nothing is broadcast")
        full = [stretched(build, each, shape) for each in operands]
        return merged_elementwise(build, root, full) if len(shape) > 4 else build.like(root, *full)


class SelectToSelectV2(Lowering):
    """select(condition, x, y)  =  select_v2(condition as a column, x, y)"""

    name = "select_to_select_v2"
    quantized = True
    pattern = Select(var("condition"), var("x"), var("y"))

    def replace(self, build: Builder, root: Node, condition: Value, x: Value, y: Value) -> Value:
        column = reshaped(build, condition, condition.shape + (1,) * (x.rank - condition.rank))
        return build.select_v2(column, x, y, qparam=root.result.qparam)


PASSES: list[type[Pass]] = [ExpandBroadcast, SelectToSelectV2]
