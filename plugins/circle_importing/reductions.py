"""Combining or ranking the elements along some axes."""

from __future__ import annotations

import math
from collections.abc import Iterable

from circle_core import Builder, DType, Value, ops

from .casts import arithmetic, cast, fits_int32, int32, widened
from .indexing import from_start
from .shapes import filled, scalar

_OF_FLAGS: dict[type[ops.Reduction], type[ops.Reduction]] = {
    ops.ReduceMax: ops.ReduceAny,
    ops.ReduceMin: ops.ReduceAll,
}
_OF_NOTHING = {ops.Sum: 0, ops.ReduceProd: 1, ops.ReduceMax: -math.inf, ops.ReduceMin: math.inf}


def reduced(
    build: Builder, operator: type[ops.Reduction], x: Value, axes: Iterable[int], keep_dims: bool
) -> Value:
    """Without any axes, `x` itself."""
    places = sorted({ops.normalized_axis(axis, x.rank) for axis in axes})
    if not places:
        return x
    kind = _OF_FLAGS.get(operator, operator) if x.dtype is DType.BOOL else operator
    result = arithmetic(build, kind, x, places, keep_dims=keep_dims)
    if 0 in x.shape and x.dtype.is_float:  # the kernels would give finite numbers, or none
        nothing = build.constant(_OF_NOTHING.get(operator, math.nan), x.dtype)
        return filled(build, result.static_shape, nothing)
    return result


def extreme_index(
    build: Builder, operator: type[ops.ArgExtreme], x: Value, axis: int, dtype: DType
) -> Value:
    """Where the greatest or the least element first stands along the axis."""
    keys = int32(build, x) if x.dtype is DType.INT64 and fits_int32(build, x) else widened(build, x)
    computed = dtype if dtype is DType.INT64 else DType.INT32
    index = build.node(operator, keys, ops.normalized_axis(axis, x.rank), output_type=computed)
    return cast(build, index.result, dtype)


def cumsum(build: Builder, x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    """The running sums along the axis."""
    along = from_start(build, scalar(build, axis), x.rank)
    return arithmetic(build, ops.Cumsum, x, along, exclusive=bool(exclusive), reverse=bool(reverse))
