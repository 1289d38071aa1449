"""Operators that make a new tensor, or describe one."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, Builder, DType, Value, require
from circle_importing.api import Converter, casts, files, indexing, shapes, sizes

from ..tensors import numpy_type

_CONSTANT_TYPES = {
    "value": None, "sparse_value": None, "value_float": np.float32, "value_floats": np.float32,
    "value_int": np.int64, "value_ints": np.int64,
}  # fmt: skip


def constant(build: Builder, **given: Any) -> Value:
    require(len(given) == 1 and given.keys() <= _CONSTANT_TYPES.keys(), "it holds no numbers")
    ((name, numbers),) = given.items()
    return files.constant(np.asarray(numbers, _CONSTANT_TYPES[name]))


def constant_of_shape(build: Builder, shape: Value, *, value: Array | None = None) -> Value:
    element = build.constant(0.0) if value is None else files.constant(value)
    return shapes.filled(build, sizes.entries(build, shape), element)


def shape(build: Builder, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    dims = [sizes.length(build, x, axis) for axis in range(x.rank)[start:end]]
    return casts.cast(build, sizes.vector(build, dims), DType.INT64)


def size(build: Builder, x: Value) -> Value:
    count = sizes.product(build, sizes.lengths(build, x))
    if isinstance(count, Value):
        return casts.cast(build, count, DType.INT64)
    return build.constant(count, DType.INT64)


def range_(
    build: Builder, start: Value, limit: Value, delta: Value, *, stash_type: int = 1
) -> Value:
    return shapes.ranged(build, start, limit, delta)


def one_hot(
    build: Builder, indices: Value, depth: Value, values: Value, *, axis: int = -1
) -> Value:
    (count,) = sizes.entries(build, casts.int32(build, depth))
    places = casts.saturated_int32(build, indices)
    places = build.select_v2(build.less(places, 0), build.add(places, count), places)
    off, on = (build.gather(values, place) for place in range(2))
    return indexing.one_hot(build, places, count, on, off, axis)


def diagonal_numbers(build: Builder, x: Value) -> Value:
    """column - row, for each element of x's matrices"""
    columns = shapes.iota(build, sizes.length(build, x, -1))
    return build.sub(columns, shapes.iota(build, sizes.length(build, x, -2), 1))


def trilu(build: Builder, x: Value, k: Value | None = None, *, upper: int = 1) -> Value:
    (edge,) = sizes.entries(build, k or [0], saturate=True)
    is_kept = (build.greater_equal if upper else build.less_equal)(diagonal_numbers(build, x), edge)
    return build.select_v2(is_kept, x, build.constant(0, x.dtype))


def eye_like(build: Builder, x: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    wanted = x.dtype if dtype is None else files.element_type(numpy_type(dtype))
    return casts.cast(build, build.equal(diagonal_numbers(build, x), k), wanted)


CONVERTERS: dict[str, Converter] = {
    "Constant": constant,
    "ConstantOfShape": constant_of_shape,
    "EyeLike": eye_like,
    "OneHot": one_hot,
    "Range": range_,
    "Shape": shape,
    "Size": size,
    "Trilu": trilu,
}
