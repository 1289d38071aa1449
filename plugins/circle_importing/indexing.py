"""Picking and replacing elements by index. A negative index counts from the end of its axis."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_core import Builder, NotStatic, Value, ops, require

from .casts import holds_positions, int32, saturated_int32
from .layouts import unsqueezed
from .shapes import concatenated, hinted, iota, reshaped
from .sizes import Length, length, lengths, product


def from_start(build: Builder, indices: Value, count: Length) -> Value:
    """The same places among `count`, as the int32 numbers from 0 on that kernels need."""
    require(indices.dtype.is_integer, f"its indices are {indices.dtype}")
    if indices.is_constant and isinstance(count, int):
        is_inside = (indices.data >= -count) & (indices.data < count)
        require(is_inside.all(), f"an index lies outside an axis of {count}")
    narrow = int32(build, indices)
    return narrow if _is_never_negative(indices) else build.floor_mod(narrow, count)


def _is_never_negative(x: Value) -> bool:
    while isinstance(x.producer, ops.MovesData | ops.Cast):
        x = x.producer.input
    return bool(np.all(x.data >= 0)) if x.is_constant else holds_positions(x)


def gathered(build: Builder, x: Value, indices: Value, axis: int) -> Value:
    """As numpy's take."""
    axis = ops.normalized_axis(axis, x.rank)
    return build.gather(x, from_start(build, indices, length(build, x, axis)), axis=axis)


def coordinates_of_tuples(
    build: Builder, x: Value, tuples: Value, batch_dims: int = 0
) -> list[Value]:
    """For each leading axis of `x`, the indices that `tuples` has along its last axis."""
    if (depth := tuples.shape[-1]) is None:
        raise NotStatic("the length of an index is not static")
    require(0 < depth <= x.rank - batch_dims, f"the indices {tuples.type} don't fit {x.type}")
    batch = [
        iota(build, length(build, tuples, axis), tuples.rank - 2 - axis)
        for axis in range(batch_dims)
    ]
    columns = (build.gather(tuples, place, axis=tuples.rank - 1) for place in range(depth))
    return batch + [
        from_start(build, column, length(build, x, axis))
        for axis, column in enumerate(columns, batch_dims)
    ]


def coordinates_along(build: Builder, x: Value, indices: Value, axis: int) -> list[Value]:
    """For each axis of `x`, an element's own place in `indices`, and along `axis` its value."""
    require(indices.rank == x.rank, f"the indices {indices.type} don't fit {x.type}")
    axis = ops.normalized_axis(axis, x.rank)
    return [
        from_start(build, indices, length(build, x, axis))
        if each == axis
        else iota(build, length(build, indices, each), x.rank - 1 - each)
        for each in range(x.rank)
    ]


def picked(build: Builder, x: Value, coordinates: Sequence[Value]) -> Value:
    """`x[*coordinates]`, as in numpy."""
    return build.gather(*_as_rows(build, x, coordinates))


def updated(
    build: Builder,
    x: Value,
    coordinates: Sequence[Value],
    updates: Value,
    combine: type[ops.UnsortedSegment] | None = None,
) -> Value:
    """`x` after `x[*coordinates] = updates`. Without `combine`, the last update of a place wins."""
    rows, places = _as_rows(build, x, coordinates)
    count, *row = lengths(build, rows)
    new_count = product(build, lengths(build, places))
    new_rows = reshaped(build, updates, [new_count, *row])
    candidates = concatenated(build, [rows, new_rows], 0)
    targets = concatenated(build, [iota(build, count), reshaped(build, places, [new_count])], 0)
    if combine:
        result = hinted(build.node(combine, candidates, targets, count).result, rows.shape)
    else:
        order = iota(build, length(build, targets, 0))
        last = hinted(build.unsorted_segment_max(order, targets, count), rows.shape[:1])
        result = build.gather(candidates, last)
    return reshaped(build, result, lengths(build, x))


def _as_rows(build: Builder, x: Value, coordinates: Sequence[Value]) -> tuple[Value, Value]:
    """`x` with the indexed axes as one, and the places along that."""
    dims, depth = lengths(build, x), len(coordinates)
    places = coordinates[0]
    for coordinate, dim in zip(coordinates[1:], dims[1:], strict=False):
        places = build.add(build.mul(places, dim), coordinate)
    return reshaped(build, x, [product(build, dims[:depth]), *dims[depth:]]), places


def one_hot(
    build: Builder, indices: Value, depth: Length, on: Value, off: Value, axis: int
) -> Value:
    """An index outside 0, ..., depth - 1 leaves all of its elements off."""
    axis = ops.normalized_axis(axis, indices.rank + 1)
    chosen = unsqueezed(build, saturated_int32(build, indices), [axis])
    return build.select_v2(build.equal(chosen, iota(build, depth, indices.rank - axis)), on, off)
