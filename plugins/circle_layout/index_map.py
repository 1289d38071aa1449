"""A chain of reshapes and transposes as one index map, and the shortest chain that has that map.

Nothing here knows the graph, so the answers are cached: models repeat the same few shapes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

from circle_core import Shape

T = TypeVar("T")
Perm = tuple[int, ...]
Sizes = tuple[int, ...]

SAFE_RANK = 4
"""The rank up to which every runtime has every kernel."""

_STAND_INS = tuple(2**exponent - 1 for exponent in (61, 89, 107, 127, 521, 607))
"""Primes beyond any real size play the unknown dimensions: what divides them divides anything."""


class ViewStep(NamedTuple):
    """A transpose by `perm`, or else a reshape. `shape` is that of the result."""

    shape: Shape
    perm: Perm | None = None


ViewSteps = tuple[ViewStep, ...]


class _Run(NamedTuple):
    """A loop over the source's elements. An index map is a nest of these, outermost first."""

    size: int
    stride: int


class _Tangled(Exception):
    """The steps cut across each other, so that no nest of loops describes them."""


def permuted(items: Sequence[T], perm: Sequence[int]) -> tuple[T, ...]:
    return tuple(items[axis] for axis in perm)


def inverse(perm: Sequence[int]) -> Perm:
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def transposing(shape: Shape, perm: Perm) -> ViewStep:
    return ViewStep(permuted(shape, perm), perm)


def undoing(shape: Shape, steps: ViewSteps) -> ViewSteps:
    """The steps that lead back to `shape` from where `steps` lead."""
    starts = (shape, *(step.shape for step in steps))
    back = [
        ViewStep(start, step.perm and inverse(step.perm))
        for start, step in zip(starts, steps, strict=False)
    ]
    return tuple(reversed(back))


def without_ones(shape: Sequence[T]) -> tuple[T, ...]:
    return tuple(dim for dim in shape if dim != 1)


def matching_perm(before: Shape, after: Shape, order: Perm | None = None) -> Perm:
    """The transpose between two shapes that puts the axes other than 1 in `order`, or keeps theirs."""
    ones = (axis for axis, dim in enumerate(before) if dim == 1)
    others = tuple(axis for axis, dim in enumerate(before) if dim != 1)
    ordered = iter(permuted(others, order) if order else others)
    return tuple(next(ones if dim == 1 else ordered) for dim in after)


@lru_cache(maxsize=4096)
def simplest(shape: Shape, steps: ViewSteps) -> ViewSteps:
    """The fewest steps, and among those the fewest transposes, that do what `steps` do."""
    if not steps:
        return ()
    target = steps[-1].shape
    if all(step.perm is None for step in steps):
        return _reshaping(shape, target)
    try:
        source = _with_stand_ins(shape)
        runs, sizes = _index_map(source, steps)
    except _Tangled:
        return steps
    rank = max(SAFE_RANK, *(len(step.perm or ()) for step in steps))
    chains = [*filter(lambda chain: _can_be_written(chain, rank), _chains(source, runs, sizes))]
    return min([*chains, steps], key=len)


def _with_stand_ins(shape: Shape) -> Sizes:
    if shape.count(None) > len(_STAND_INS):
        raise _Tangled
    primes = iter(_STAND_INS)
    return tuple(next(primes) if dim is None else dim for dim in shape)


def _without_stand_ins(sizes: Sizes) -> Shape:
    return tuple(size if size < _STAND_INS[0] else None for size in sizes)


def _index_map(sizes: Sizes, steps: ViewSteps) -> tuple[list[_Run], Sizes]:
    """The order in which the result holds the source's elements, and the result's shape."""
    count = math.prod(sizes)
    runs = [_Run(count, 1)]
    for step in steps:
        if step.perm is None:
            rest = count // math.prod(dim for dim in step.shape if dim is not None)
            sizes = tuple(rest if dim is None else dim for dim in step.shape)
            if math.prod(sizes) != count:
                raise _Tangled
        else:
            axes = permuted(_by_axis(runs, sizes), step.perm)
            runs, sizes = (
                _merged([run for axis in axes for run in axis]),
                permuted(sizes, step.perm),
            )
    return runs, sizes


def _by_axis(runs: list[_Run], sizes: Sizes) -> list[list[_Run]]:
    """Cuts the runs where one axis ends and the next begins."""
    pending = runs[::-1]
    axes: list[list[_Run]] = [[] for _ in sizes]
    for own, missing in zip(axes, sizes, strict=True):
        while missing > 1:
            size, stride = pending.pop()
            taken = min(size, missing)
            if size % taken or missing % taken:
                raise _Tangled
            own.append(_Run(taken, stride * size // taken))
            if taken < size:
                pending.append(_Run(size // taken, stride))
            missing //= taken
    return axes


def _merged(runs: list[_Run]) -> list[_Run]:
    merged: list[_Run] = []
    for size, stride in runs:
        continues = merged and merged[-1].stride == size * stride
        merged.append(_Run(merged.pop().size * size if continues else size, stride))
    return merged


def _chains(source: Sizes, runs: list[_Run], target: Sizes) -> Iterator[ViewSteps]:
    """Ways to spell an index map. A transpose needs no reshape on a side whose axes it shares."""
    if len(runs) <= 1:
        same = source == target
        yield () if same else (ViewStep(_without_stand_ins(target)),)
    source_axes = [_Run(size, math.prod(source[axis + 1 :])) for axis, size in enumerate(source)]
    as_source = [
        axis
        for size, stride in runs
        for axis in source_axes
        if axis.size > 1 and stride <= axis.stride < stride * size
    ]
    if _merged(as_source) == runs:
        yield _transposing_runs(source, as_source, target)
    try:
        as_target = [run for axis in _by_axis(runs, target) for run in axis]
    except _Tangled:
        as_target = runs
    yield _transposing_runs(source, as_target, target)
    yield _transposing_runs(source, runs, target)


def _transposing_runs(source: Sizes, runs: list[_Run], target: Sizes) -> ViewSteps:
    """A transpose with an axis for each run, between whatever reshapes it needs."""
    stored = sorted(runs, key=lambda run: -run.stride)
    before, after = (tuple(run.size for run in order) for order in (stored, runs))
    if without_ones(source) == before:
        before = source
    if without_ones(target) == after and (before != source or len(target) == len(source)):
        after = target
    rank = max(len(before), len(after))
    before, after = ((1,) * (rank - len(sizes)) + sizes for sizes in (before, after))
    perm = matching_perm(before, after, tuple(map(stored.index, runs)))
    steps = [ViewStep(_without_stand_ins(before))] if before != source else []
    steps.append(ViewStep(_without_stand_ins(after), perm))
    if after != target:
        steps.append(ViewStep(_without_stand_ins(target)))
    return tuple(steps)


def _reshaping(shape: Shape, target: Shape) -> ViewSteps:
    return () if shape == target else (ViewStep(target),)


def _can_be_written(steps: ViewSteps, rank: int) -> bool:
    """A Reshape has only one -1, and runtimes limit the rank of a Transpose."""
    return all(
        step.shape.count(None) <= 1 if step.perm is None else len(step.perm) <= rank
        for step in steps
    )
