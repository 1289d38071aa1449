"""Operators that combine or rank the elements along some axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from circle_core import Builder, DType, Value, ops, require
from circle_importing.api import (
    Converter,
    OperationBuilder,
    casts,
    elementwise,
    indexing,
    layouts,
    reductions,
    shapes,
    sizes,
)

Reduce = Callable[[Builder, Value, list[int], bool], Value]
"""`reduce(build, x, axes, keep_dims)`"""

_GREATEST = float(np.finfo(np.float32).max)


def by(operator: type[ops.Reduction]) -> Reduce:
    return lambda build, x, axes, keep_dims: reductions.reduced(build, operator, x, axes, keep_dims)


total, greatest = by(ops.Sum), by(ops.ReduceMax)


def sum_of_magnitudes(build: Builder, x: Value, axes: list[int], keep_dims: bool) -> Value:
    return total(build, elementwise.absolute(build, x), axes, keep_dims)


def sum_of_squares(build: Builder, x: Value, axes: list[int], keep_dims: bool) -> Value:
    return total(build, build.mul(x, x), axes, keep_dims)


def euclidean_norm(build: Builder, x: Value, axes: list[int], keep_dims: bool) -> Value:
    return build.sqrt(sum_of_squares(build, x, axes, keep_dims))


def log_sum(build: Builder, x: Value, axes: list[int], keep_dims: bool) -> Value:
    return build.log(total(build, x, axes, keep_dims))


def log_sum_exp(build: Builder, x: Value, axes: list[int], keep_dims: bool) -> Value:
    """Exp takes the distances from the maximum, or from the nearest finite number to that."""
    peak = elementwise.clipped(build, greatest(build, x, axes, True), -_GREATEST, _GREATEST)
    result = build.add(log_sum(build, build.exp(build.sub(x, peak)), axes, True), peak)
    return result if keep_dims else layouts.squeezed(build, result, axes)


def reduction(reduce: Reduce) -> Converter:
    def convert(
        build: Builder,
        x: Value,
        axes: Value | Sequence[int] | None = None,
        *,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Value:
        chosen = sizes.integers(axes) or ([] if noop_with_empty_axes else list(range(x.rank)))
        return reduce(build, x, chosen, bool(keepdims))

    return convert


def global_pool(operator: type[ops.Reduction]) -> Converter:
    return lambda build, x: by(operator)(build, x, list(range(2, x.rank)), True)


def lp_normalization(build: Builder, x: Value, *, axis: int = -1, p: int = 2) -> Value:
    require(p in (1, 2), f"its p is {p}")
    norm = (sum_of_magnitudes if p == 1 else euclidean_norm)(
        build, x, [ops.normalized_axis(axis, x.rank)], True
    )
    return build.div(x, build.select_v2(build.equal(norm, 0), 1.0, norm))


def arg_extreme(operator: type[ops.ArgExtreme]) -> Converter:
    def convert(
        build: Builder, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> Value:
        axis = ops.normalized_axis(axis, x.rank)
        if select_last_index:
            backwards = build.reverse_v2(x, [axis])
            from_end = reductions.extreme_index(build, operator, backwards, axis, DType.INT32)
            last = sizes.combined(build, ops.Sub, sizes.length(build, x, axis), 1)
            index = casts.cast(build, build.sub(last, from_end), DType.INT64)
        else:
            index = reductions.extreme_index(build, operator, x, axis, DType.INT64)
        return layouts.unsqueezed(build, index, [axis] if keepdims else [])

    return convert


def top_k(
    build: Builder, x: Value, k: Value | int, *, axis: int = -1, largest: int = 1, sorted: int = 1
) -> list[Value]:
    (count,) = sizes.entries(build, k if isinstance(k, Value) else [k])

    def best_first(keys: Value) -> Value:
        """It undoes itself. Unlike negation, -1 - x overflows for no integer."""
        if largest:
            return keys
        return build.neg(keys) if keys.dtype.is_float else build.sub(-1, keys)

    rows = layouts.swapped_with_last(build, x, axis)
    found = build.node(ops.TopKV2, best_first(rows), count).results
    values, places = (shapes.hinted(each, [*rows.shape[:-1], None]) for each in found)
    results = best_first(values), casts.cast(build, places, DType.INT64)
    return [layouts.swapped_with_last(build, result, axis) for result in results]


def along_one_axis(function: Callable[[Builder, Value], Value]) -> Converter:
    """For a function of the last axis. Before version 13, all axes from `axis` on count as one."""

    def convert(build: OperationBuilder, x: Value, *, axis: int | None = None) -> Value:
        flattens = build.operation.version < 13
        axis = ops.normalized_axis((1 if flattens else -1) if axis is None else axis, x.rank)
        if flattens and any(dim != 1 for dim in x.shape[axis + 1 :]):
            dims = sizes.lengths(build, x)
            rows = shapes.reshaped(build, x, [*dims[:axis], sizes.product(build, dims[axis:])])
            return shapes.reshaped(build, function(build, rows), dims)
        return layouts.swapped_with_last(
            build, function(build, layouts.swapped_with_last(build, x, axis)), axis
        )

    return convert


def hardmax(build: Builder, x: Value) -> Value:
    on, off = build.constant(1.0), build.constant(0.0)
    return indexing.one_hot(
        build, build.arg_max(x, x.rank - 1), sizes.length(build, x, -1), on, off, -1
    )


CONVERTERS: dict[str, Converter] = {
    "ArgMax": arg_extreme(ops.ArgMax),
    "ArgMin": arg_extreme(ops.ArgMin),
    "CumSum": reductions.cumsum,
    "GlobalAveragePool": global_pool(ops.Mean),
    "GlobalMaxPool": global_pool(ops.ReduceMax),
    "Hardmax": along_one_axis(hardmax),
    "LogSoftmax": along_one_axis(elementwise.unary(ops.LogSoftmax)),
    "LpNormalization": lp_normalization,
    "ReduceL1": reduction(sum_of_magnitudes),
    "ReduceL2": reduction(euclidean_norm),
    "ReduceLogSum": reduction(log_sum),
    "ReduceLogSumExp": reduction(log_sum_exp),
    "ReduceMax": reduction(greatest),
    "ReduceMean": reduction(by(ops.Mean)),
    "ReduceMin": reduction(by(ops.ReduceMin)),
    "ReduceProd": reduction(by(ops.ReduceProd)),
    "ReduceSum": reduction(total),
    "ReduceSumSquare": reduction(sum_of_squares),
    "Softmax": along_one_axis(elementwise.unary(ops.Softmax)),
    "TopK": top_k,
}
