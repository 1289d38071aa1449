"""What is known before a run of the small integer tensors in which a model computes shapes."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_core import Array, ModelError, NotStatic, OpTable, Shape, Value, ops

from .slices import slice_ranges, strided_slice_axes

MAX_ELEMENTS = 32
"""A shape has fewer, and so have the paddings of one."""
MAX_DEPTH = 24
"""Exporters compute a shape in a few steps. The bound keeps a long chain from costing more."""
_INT32_LIMIT = 2**31

RULES: OpTable[Callable[..., Any]] = OpTable()
"""`rule(node, *operands)` on floats, where NaN is a number that isn't known."""


def known_elements(value: Value) -> Shape:
    """The elements of an integer tensor, None where only a run can tell.

    Raises `NotStatic` if it is computed and is large, or not even its size is known.
    """
    if value.is_constant:
        return value.ints
    if not _is_small(value):
        raise NotStatic(f"{value.name!r} is not a constant")
    numbers = _evaluate(value, {}, depth=0).ravel().tolist()
    return tuple(None if math.isnan(number) else int(number) for number in numbers)


def _is_small(value: Value) -> bool:
    is_plain = value.dtype.is_integer and value.dtype.bits >= 32 and not value.is_quantized
    return is_plain and value.is_static and value.size <= MAX_ELEMENTS


def _evaluate(value: Value, done: dict[Value, Array], depth: int) -> Array:
    if value not in done:
        try:
            numbers = np.asarray(_compute(value, done, depth), float).reshape(value.static_shape)
        except (NotStatic, ModelError, IndexError, ValueError):  # a run would fail there too
            numbers = np.full(value.static_shape, np.nan)
        done[value] = np.where(np.abs(numbers) < _INT32_LIMIT, numbers, np.nan)
    return done[value]


def _compute(value: Value, done: dict[Value, Array], depth: int) -> Any:
    node = value.producer
    if node is None:
        return value.data
    if isinstance(node, ops.Shape) and node.input.has_rank:
        return [np.nan if dim is None else dim for dim in node.input.shape]
    rule, operands = RULES.find(node), list(filter(None, node.operands))
    is_plain = node.options.get("activation", ops.Activation.NONE) is ops.Activation.NONE
    if not (rule and is_plain and depth < MAX_DEPTH and all(map(_is_small, operands))):
        raise NotStatic(f"{node} needs a run")
    with np.errstate(all="ignore"):
        return rule(node, *(_evaluate(operand, done, depth + 1) for operand in operands))


RULES[ops.View] = RULES[ops.Cast] = lambda node, x, *_: x
RULES[ops.Pack] = lambda node, *parts: np.stack(parts, node.axis)
RULES[ops.Concatenation] = lambda node, *parts: np.concatenate(parts, node.axis)
RULES[ops.Slice] = lambda node, x, *_: x[*(axis.pick for axis in slice_ranges(node))]
RULES[ops.StridedSlice] = lambda node, x, *_: x[*(axis.pick for axis in strided_slice_axes(node))]
RULES[ops.ReduceProd] = lambda node, x, _: x.prod(node.axes)
RULES[ops.Add] = lambda node, x, y: x + y
RULES[ops.Sub] = lambda node, x, y: x - y
RULES[ops.Mul] = lambda node, x, y: x * y
RULES[ops.FloorDiv] = lambda node, x, y: x // y
RULES[ops.FloorMod] = lambda node, x, y: x % y
RULES[ops.Maximum] = lambda node, x, y: np.maximum(x, y)
RULES[ops.Minimum] = lambda node, x, y: np.minimum(x, y)


@RULES.register(ops.Gather)
def _gather(node: ops.Gather, x: Array, indices: Array) -> Array:
    if node.batch_dims or not (indices >= 0).all():
        raise NotStatic("the indices are not plain numbers")
    return x.take(indices.astype(int), node.axis)
