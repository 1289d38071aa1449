"""Reshapes, cuts and transposes, from which lowerings build. Each adds nothing if it is idle."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from circle_core import Builder, Dim, Value, require, shape_signature

from .lowering import is_per_tensor


def reshaped(build: Builder, x: Value, shape: Sequence[Dim]) -> Value:
    if x.shape == tuple(shape):
        return x
    require(is_per_tensor(x), f"{x.name!r} has a scale for each channel")
    require(list(shape).count(None) <= 1, "more than one dimension is unknown")
    dims = shape_signature(shape)
    if x.is_constant:
        return build.constant(x.data.reshape(dims), x.dtype, qparam=x.qparam)
    return build.reshape(x, np.array(dims, np.int32))


def sliced(build: Builder, x: Value, spans: dict[int, range]) -> Value:
    """The elements in a span along each of some axes."""
    begin, size = [0] * x.rank, list(x.shape_signature)
    for axis, span in spans.items():
        begin[axis], size[axis] = span.start, len(span)
    is_whole = all(len(span) == x.shape[axis] for axis, span in spans.items())
    return x if is_whole else build.slice(x, begin, size)


def strided(build: Builder, x: Value, ranges: Sequence[range]) -> Value:
    """A StridedSlice with a range for each axis."""
    # Going backwards, an end of -1 would mean the last element, and not the one before the first.
    open_ends = sum(1 << axis for axis, each in enumerate(ranges) if each.stop < 0)
    begin, end, steps = zip(*((each.start, each.stop, each.step) for each in ranges), strict=True)
    return build.strided_slice(x, begin, end, steps, end_mask=open_ends)


def padded(build: Builder, x: Value, borders: Sequence[Sequence[int]]) -> Value:
    """Zeros around the axes that follow the batch."""
    paddings = [(0, 0), *borders, *[(0, 0)] * (x.rank - len(borders) - 1)]
    return build.pad(x, paddings) if np.any(paddings) else x


def permuted(build: Builder, x: Value, dims: Sequence[int], perm: Sequence[int]) -> Value:
    """The elements of `x.reshape(dims).transpose(perm)` in some shape, by Transposes of rank 4."""
    order = [axis for axis, dim in enumerate(dims) if dim != 1]
    wanted = [axis for axis in perm if dims[axis] != 1]
    for place, axis in enumerate(wanted):
        start = stop = order.index(axis)
        if start == place:
            continue
        while stop < len(order) and order[stop] == wanted[place + stop - start]:
            stop += 1
        groups = order[:place], order[place:start], order[start:stop], order[stop:]
        sizes = [math.prod(dims[member] for member in group) for group in groups]
        x = build.transpose(reshaped(build, x, sizes), [0, 2, 1, 3])
        order = groups[0] + groups[2] + groups[1] + groups[3]
    return x


def along(build: Builder, x: Value, axes: range, change: Callable[[Value], Value]) -> Value:
    """Lets `change` work on axis 1 of a view of rank 3, where that stands for all of `axes`."""
    shape = x.static_shape
    outer, middle, inner = shape[: axes.start], shape[axes.start : axes.stop], shape[axes.stop :]
    changed = change(reshaped(build, x, [math.prod(dims) for dims in (outer, middle, inner)]))
    return reshaped(build, changed, [*outer, changed.shape[1], *[1] * (len(axes) - 1), *inner])


def consecutive_runs(numbers: Sequence[int]) -> list[range]:
    """[0, 1, 2, 5, 0, 1] has the runs 0..2, 5 and 0..1."""
    runs: list[range] = []
    for number in numbers:
        start = runs.pop().start if runs and runs[-1].stop == number else number
        runs.append(range(start, number + 1))
    return runs
