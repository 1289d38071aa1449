"""Operators that pick or replace elements by index."""

from __future__ import annotations

from circle_core import Builder, DType, Value, ops, require
from circle_importing.api import Converter, casts, indexing, layouts, shapes

_REDUCTIONS: dict[str, type[ops.UnsortedSegment] | None] = {
    "none": None,
    "add": ops.UnsortedSegmentSum,
    "mul": ops.UnsortedSegmentProd,
    "max": ops.UnsortedSegmentMax,
    "min": ops.UnsortedSegmentMin,
}


def gather(build: Builder, x: Value, indices: Value, *, axis: int = 0) -> Value:
    return indexing.gathered(build, x, indices, axis)


def gather_elements(build: Builder, x: Value, indices: Value, *, axis: int = 0) -> Value:
    return indexing.picked(build, x, indexing.coordinates_along(build, x, indices, axis))


def gather_nd(build: Builder, x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    return indexing.picked(build, x, indexing.coordinates_of_tuples(build, x, indices, batch_dims))


def scatter_elements(
    build: Builder,
    x: Value,
    indices: Value,
    updates: Value,
    *,
    axis: int = 0,
    reduction: str = "none",
) -> Value:
    coordinates = indexing.coordinates_along(build, x, indices, axis)
    return indexing.updated(build, x, coordinates, updates, _combining(reduction, x))


def scatter_nd(
    build: Builder, x: Value, indices: Value, updates: Value, *, reduction: str = "none"
) -> Value:
    coordinates = indexing.coordinates_of_tuples(build, x, indices)
    return indexing.updated(build, x, coordinates, updates, _combining(reduction, x))


def _combining(reduction: str, x: Value) -> type[ops.UnsortedSegment] | None:
    require(reduction in _REDUCTIONS, f"there is no reduction {reduction!r}")
    has_kernel = reduction == "none" or x.dtype in (DType.FLOAT32, DType.INT32)
    require(has_kernel, f"LiteRT cannot combine updates of {x.dtype}")
    return _REDUCTIONS[reduction]


def _places_of_true(build: Builder, x: Value) -> Value:
    flags = casts.cast(build, x, DType.BOOL)
    return shapes.hinted(build.where(flags), [None, x.rank])


def non_zero(build: Builder, x: Value) -> Value:
    require(x.rank, "its input is a scalar")
    return layouts.transposed(build, _places_of_true(build, x), [1, 0])


def compress(build: Builder, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    kept = layouts.squeezed(build, _places_of_true(build, condition), [1])
    source = shapes.reshaped(build, x, [-1]) if axis is None else x
    return indexing.gathered(build, source, kept, axis or 0)


CONVERTERS: dict[str, Converter] = {
    "Compress": compress,
    "Gather": gather,
    "GatherElements": gather_elements,
    "GatherND": gather_nd,
    "NonZero": non_zero,
    "Scatter": scatter_elements,
    "ScatterElements": scatter_elements,
    "ScatterND": scatter_nd,
}
