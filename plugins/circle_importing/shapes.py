"""Reshaping, cutting, joining and padding, where dimensions may be known only at run time."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from circle_core import Builder, Dim, DType, Node, Value, ops, require

from .casts import INT32_MAX, cast, fits_int32, int32, widened
from .sizes import Length, combined, entries, length, static, vector

Borders = Sequence[tuple[Length, Length]]
"""The amounts before and after each axis. A negative number crops."""


def hinted(x: Value, shape: Iterable[Dim]) -> Value:
    """Gives a new result this shape, if inference could not tell one."""
    if not x.has_rank:
        x.shape, x.has_rank = tuple(shape), True
    return x


def scalar(build: Builder, x: Value) -> Value:
    """The only element of `x`, with no axes."""
    return reshaped(build, x, [])


def reshaped(build: Builder, x: Value, dims: Sequence[Length]) -> Value:
    """One of `dims` may be -1, for what is left."""
    shape = static(dims)
    if shape == x.shape and x.is_static:
        return x
    if x.is_constant and not x.is_quantized and None not in shape:
        new = x.data.reshape(vector(build, dims).ints).shape
        return x.derive(lambda array: array.reshape(new), shape=new)
    if shape.count(None) == 1 and not {-1, 0} & set(shape):
        dims = [-1 if isinstance(dim, Value) else dim for dim in dims]  # it need not be computed
    result = build.reshape(x, vector(build, dims))
    return hinted(result, (None if dim == -1 else dim for dim in shape))


def copied(build: Builder, x: Value) -> Value:
    """Another tensor with the same elements."""
    dims = vector(build, x.static_shape) if x.is_static else build.shape(x)
    return build.reshape(x, dims, types=[x.type])


def broadcast(build: Builder, x: Value, dims: Sequence[Length]) -> Value:
    """As numpy's broadcast_to."""
    if x.is_static and x.shape == static(dims):
        return x
    return hinted(build.broadcast_to(x, vector(build, dims)), static(dims))


def filled(build: Builder, dims: Sequence[Length], element: Value) -> Value:
    """As numpy's full."""
    return hinted(build.fill(vector(build, dims), scalar(build, element)), static(dims))


def iota(build: Builder, count: Length, trailing_axes: int = 0) -> Value:
    """0, 1, ..., count - 1, followed by so many axes of length 1."""
    numbers = hinted(build.range(0, count, 1), [None])
    return reshaped(build, numbers, [count, *[1] * trailing_axes]) if trailing_axes else numbers


def ranged(build: Builder, start: Value, limit: Value, delta: Value) -> Value:
    """As numpy's arange."""
    bounds = [widened(build, scalar(build, each)) for each in (start, limit, delta)]
    if start.dtype is DType.INT64 and all(fits_int32(build, each) for each in bounds):
        bounds = [int32(build, each) for each in bounds]
    return cast(build, hinted(build.range(*bounds), [None]), start.dtype)


def tiled(build: Builder, x: Value, repeats: Value) -> Value:
    """As numpy's tile, with a count for each axis."""
    counts = entries(build, repeats)
    pairs = zip(x.shape, static(counts), strict=True)
    dims = [None if dim is None or count is None else dim * count for dim, count in pairs]
    return hinted(build.tile(x, vector(build, counts)), dims)


def concatenated(build: Builder, parts: Sequence[Value], axis: int) -> Value:
    """Parts that add nothing along the axis are left out."""
    axis = ops.normalized_axis(axis, max(part.rank for part in parts))
    # PyTorch lets an empty vector stand for nothing, whatever the rank of the others.
    kept = [part for part in parts if part.shape != (0,) and part.shape[axis] != 0] or parts[:1]
    return build.concatenation(*kept, axis=axis) if kept[1:] else kept[0]


def split(build: Builder, x: Value, count: int, axis: int) -> Sequence[Value]:
    """Into `count` equal parts."""
    dim = x.shape[axis]
    require(
        count > 0 and (not dim or count <= dim), f"{x.type} has no {count} parts along axis {axis}"
    )
    if count == 1:
        return [x]
    return build.node(ops.Split, axis % x.rank, x, num_splits=count).results


def split_into(build: Builder, x: Value, parts: Sequence[Length], axis: int) -> Sequence[Value]:
    """Into parts of these lengths."""
    axis = ops.normalized_axis(axis, x.rank)
    if len(set(parts)) == 1 and 0 not in x.shape:
        return split(build, x, len(parts), axis)
    results = build.node(ops.SplitV, x, vector(build, parts), axis, num_splits=len(parts)).results
    for result, dim in zip(results, static(parts), strict=True):
        hinted(result, [*x.shape[:axis], dim, *x.shape[axis + 1 :]])
    return results


def sliced(build: Builder, x: Value, picks: Mapping[int, slice]) -> Value:
    """Indexes the given axes as numpy does. A start or a stop may be a computed `Length`."""
    picks = {ops.normalized_axis(axis, x.rank): pick for axis, pick in picks.items()}
    index = [_bounded(picks.get(axis, slice(None)), dim) for axis, dim in enumerate(x.shape)]
    if all(pick == slice(None, None, 1) for pick in index):
        return x
    starts = [0 if pick.start is None else pick.start for pick in index]
    stops = [0 if pick.stop is None else pick.stop for pick in index]
    dims = list(map(_sliced_dim, index, x.shape))
    if x.is_static and None not in dims and all(pick.step == 1 for pick in index):
        return build.slice(x, starts, [dim for dim in dims if dim is not None])
    result = build.strided_slice(
        x,
        vector(build, starts),
        vector(build, stops),
        [pick.step for pick in index],
        begin_mask=sum(1 << axis for axis, pick in enumerate(index) if pick.start is None),
        end_mask=sum(1 << axis for axis, pick in enumerate(index) if pick.stop is None),
    )
    return hinted(result, dims)


def _bounded(pick: slice, dim: Dim) -> slice:
    """The same slice within 32 bits, with None for each bound that is at its end of the axis."""
    start, stop, step = pick.start, pick.stop, 1 if pick.step is None else pick.step
    require(0 < abs(step) <= INT32_MAX, f"it has a step of {step}")
    if dim is not None and None not in static([start or 0, stop or 0]):
        start, stop, _ = slice(start, stop, step).indices(dim)
        if not range(start, stop, step):
            return slice(0, 0, 1)
        stop = None if stop in (-1, dim) else stop
    if isinstance(stop, int) and abs(stop) >= INT32_MAX and (stop > 0) == (step > 0):
        stop = None
    start, stop = (
        max(-INT32_MAX, min(bound, INT32_MAX)) if isinstance(bound, int) else bound
        for bound in (start, stop)
    )
    return slice(None if start == 0 and step > 0 else start, stop, step)


def _sliced_dim(pick: slice, dim: Dim) -> Dim:
    if dim is None or isinstance(pick.start, Value) or isinstance(pick.stop, Value):
        return None
    return len(range(dim)[pick])


def cropped(build: Builder, x: Value, borders: Borders) -> Value:
    """Less the borders that are negative."""
    picks = {}
    for axis, pair in enumerate(borders):
        before, after = (combined(build, ops.Minimum, amount, 0) for amount in pair)
        if isinstance(after, Value):
            after = combined(build, ops.Add, length(build, x, axis), after)
        picks[axis] = slice(combined(build, ops.Sub, 0, before), after or None)
    return sliced(build, x, picks)


def without_crops(build: Builder, borders: Borders) -> Borders:
    """The borders, with zero for each that is negative."""
    return [
        (combined(build, ops.Maximum, before, 0), combined(build, ops.Maximum, after, 0))
        for before, after in borders
    ]


def padded(build: Builder, x: Value, borders: Borders, fill: Value | float = 0) -> Value:
    """With `fill` in the borders."""
    fill = scalar(build, fill) if isinstance(fill, Value) else build.constant(fill, x.dtype)
    if fill.is_constant and not fill.data.any():
        grown = _grown(build, x, without_crops(build, borders), ops.Pad)
    else:
        grown = _grown(build, x, without_crops(build, borders), ops.PadV2, fill)
    return cropped(build, grown, borders)


def mirrored(build: Builder, x: Value, borders: Borders, mode: ops.MirrorPadMode) -> Value:
    """With a reflection of `x` in the borders."""
    x, borders = cropped(build, x, borders), without_crops(build, borders)
    for dim, pair in zip(x.shape, borders, strict=True):
        longest = max(filter(None, static(pair)), default=0) + (mode is ops.MirrorPadMode.REFLECT)
        require(dim is None or longest <= max(dim, 1), f"it mirrors more than an axis of {dim} has")
    return _grown(build, x, borders, ops.MirrorPad, mode=mode)


def _grown(
    build: Builder, x: Value, borders: Borders, kind: type[Node], *fill: Value, **options: Any
) -> Value:
    if all(pair == (0, 0) for pair in borders):
        return x
    amounts = reshaped(
        build, vector(build, [each for pair in borders for each in pair]), [x.rank, 2]
    )
    dims = [dim if pair == (0, 0) else None for dim, pair in zip(x.shape, borders, strict=True)]
    return hinted(build.node(kind, x, amounts, *fill, **options).result, dims)
