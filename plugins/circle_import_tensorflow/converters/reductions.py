"""Operators that combine or rank the elements along some axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import Builder, DType, Value, ops
from circle_importing.api import Converter, casts, reductions, sizes

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


def reduction(operator: type[ops.Reduction]) -> Converter:
    def convert(build: Builder, x: Value, axes: Value, *, keep_dims: bool = False) -> Value:
        return reductions.reduced(build, operator, x, sizes.integers(axes), keep_dims)

    return convert


def arg_extreme(operator: type[ops.ArgExtreme]) -> Converter:
    def convert(
        build: Builder, x: Value, axis: Value, *, output_type: np.dtype[Any] = _INT64
    ) -> Value:
        dtype = DType.of(output_type)
        return reductions.extreme_index(build, operator, x, sizes.integer(axis), dtype)

    return convert


def top_k(
    build: Builder, x: Value, k: Value, *, sorted: bool = True, index_type: np.dtype[Any] = _INT32
) -> Sequence[Value]:
    values, indices = build.node(ops.TopKV2, x, casts.int32(build, k)).results
    return values, casts.cast(build, indices, DType.of(index_type))


CONVERTERS: dict[str, Converter] = {
    "All": reduction(ops.ReduceAll),
    "Any": reduction(ops.ReduceAny),
    "ArgMax": arg_extreme(ops.ArgMax),
    "ArgMin": arg_extreme(ops.ArgMin),
    "Cumsum": reductions.cumsum,
    "Max": reduction(ops.ReduceMax),
    "Mean": reduction(ops.Mean),
    "Min": reduction(ops.ReduceMin),
    "Prod": reduction(ops.ReduceProd),
    "Sum": reduction(ops.Sum),
    "TopKV2": top_k,
}
