"""Kernels that combine or rank the elements along an axis."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from circle_core import Array, Node, OpTable, ops

from ..hookspecs import Kernel
from .indexing import in_range
from .moving import affordable, ints

_COMBINERS: dict[type[Node], np.ufunc] = {
    ops.Sum: np.add,
    ops.ReduceProd: np.multiply,
    ops.ReduceMax: np.maximum,
    ops.ReduceMin: np.minimum,
    ops.ReduceAny: np.logical_or,
    ops.ReduceAll: np.logical_and,
    ops.UnsortedSegmentSum: np.add,
    ops.UnsortedSegmentProd: np.multiply,
    ops.UnsortedSegmentMax: np.maximum,
    ops.UnsortedSegmentMin: np.minimum,
}

kernels: OpTable[Kernel] = OpTable()


def distinct_axes(axes: Array, x: Array) -> tuple[int, ...]:
    """A scalar has none, whatever the operand says."""
    return tuple({ops.normalized_axis(axis, x.ndim) for axis in ints(axes)}) if x.ndim else ()


def _neutral(combine: np.ufunc, x: Array) -> Any:
    """What combining no elements gives."""
    if combine.identity is not None:
        return combine.identity
    limits: Any = np.finfo(x.dtype) if x.dtype.kind == "f" else np.iinfo(x.dtype)
    return limits.min if combine is np.maximum else limits.max


@kernels.register(ops.Reduction)
def reduce(node: ops.Reduction, x: Array, axes: Array) -> Any:
    combine = _COMBINERS[type(node)]
    start: dict[str, Any] = {} if x.size else {"initial": _neutral(combine, x)}
    return combine.reduce(x, distinct_axes(axes, x), keepdims=node.keep_dims, **start)


@kernels.register(ops.Mean)
def mean(node: ops.Mean, x: Array, axes: Array) -> Any:
    reduced = distinct_axes(axes, x)
    return x.sum(reduced, keepdims=node.keep_dims) / math.prod(x.shape[axis] for axis in reduced)


@kernels.register(ops.ArgMax, ops.ArgMin)
def arg_extreme(node: ops.ArgExtreme, x: Array, axis: Array) -> Any:
    return x.argmax(axis.item()) if isinstance(node, ops.ArgMax) else x.argmin(axis.item())


@kernels.register(ops.Cumsum)
def cumsum(node: ops.Cumsum, x: Array, axis: Array) -> Array:
    direction = -1 if node.reverse else 1
    terms = np.moveaxis(x, axis.item(), 0)[::direction]
    if node.exclusive:
        terms = np.concatenate([np.zeros_like(terms[:1]), terms[:-1]])
    return np.moveaxis(terms.cumsum(0)[::direction], 0, axis.item())


def _by_segment(combine: np.ufunc, x: Array, ids: Array, count: int) -> Array:
    """Elements with a negative id are dropped."""
    result = np.full(affordable([count, *x.shape[ids.ndim :]], x), _neutral(combine, x), x.dtype)
    combine.at(result, in_range(ids[ids >= 0], count), x[ids >= 0])
    return result


@kernels.register(ops.SegmentSum)
def segment_sum(node: ops.SegmentSum, x: Array, ids: Array) -> Array:
    return _by_segment(np.add, x, ids, int(ids.max(initial=-1)) + 1)


@kernels.register(ops.UnsortedSegment)
def unsorted_segment(node: ops.UnsortedSegment, x: Array, ids: Array, count: Array) -> Array:
    return _by_segment(_COMBINERS[type(node)], x, ids, count.item())


@kernels.register(ops.TopKV2)
def top_k(node: ops.TopKV2, x: Array, k: Array) -> list[Array]:
    """Of equal elements the earlier comes first."""
    length = x.shape[-1]
    if not 0 <= k.item() <= length:
        raise ValueError(f"it cannot take {k.item()} of {length} elements")
    descending = length - 1 - x[..., ::-1].argsort(kind="stable")[..., ::-1]
    indices = descending[..., : k.item()]
    return [np.take_along_axis(x, indices, -1), indices]
