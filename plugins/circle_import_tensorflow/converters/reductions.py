"""Operators that combine or rank the elements along some axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import Builder, DType, Node, Value, ops
from circle_importing.api import Converter, sizes

_INT64 = np.dtype(np.int64)


def reduction(operator: type[Node]) -> Converter:
    def convert(build: Builder, x: Value, axes: Value, *, keep_dims: bool = False) -> Value:
        places = sorted({ops.normalized_axis(axis, x.rank) for axis in sizes.integers(axes)})
        return build.node(operator, x, places, keep_dims=keep_dims).result if places else x

    return convert


def arg_extreme(operator: type[Node]) -> Converter:
    def convert(
        build: Builder, x: Value, axis: Value, *, output_type: np.dtype[Any] = _INT64
    ) -> Value:
        (place,) = sizes.integers(axis)
        return build.node(operator, x, place, output_type=DType.of(output_type)).result

    return convert


def cumsum(
    build: Builder, x: Value, axis: Value, *, exclusive: bool = False, reverse: bool = False
) -> Value:
    return build.cumsum(x, sizes.int32(build, axis), exclusive=exclusive, reverse=reverse)


def top_k(build: Builder, x: Value, k: Value, *, sorted: bool = True) -> Sequence[Value]:
    return build.node(ops.TopKV2, x, sizes.int32(build, k)).results


CONVERTERS: dict[str, Converter] = {
    "All": reduction(ops.ReduceAll),
    "Any": reduction(ops.ReduceAny),
    "ArgMax": arg_extreme(ops.ArgMax),
    "ArgMin": arg_extreme(ops.ArgMin),
    "Cumsum": cumsum,
    "Max": reduction(ops.ReduceMax),
    "Mean": reduction(ops.Mean),
    "Min": reduction(ops.ReduceMin),
    "Prod": reduction(ops.ReduceProd),
    "Sum": reduction(ops.Sum),
    "TopKV2": top_k,
}
