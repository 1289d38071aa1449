"""Layouts that go axis by axis: they reorder the axes, or add and drop those of length 1."""

from __future__ import annotations

from typing import NamedTuple

from circle_core import Node, Shape, Value, ops, require

from .axis_rules import RULES, Sources, changes_for, missing_axes
from .index_map import Perm, ViewStep, ViewSteps, transposing
from .moves import Move, data_operands, frame_of, with_rank
from .views import has_channels


class Permutation(NamedTuple):
    """The layout in which every tensor is transposed by `perm`."""

    perm: Perm

    def move(self, node: Node) -> Move:
        """An operator that drops or adds axes follows the permutation of either of its ranks."""
        require(RULES.find(node), "the operator depends on its layout")
        rank, missing = len(frame_of(node)), missing_axes(node)
        require(len(self.perm) in (rank, rank - len(missing)), "the rank differs")
        wide = self if len(self.perm) == rank else self._with(missing)
        changes, narrow = changes_for(node, wide.perm), wide._without(missing)
        before, after = (narrow, wide) if isinstance(node, ops.Pack) else (wide, narrow)
        operands = {value: before.steps(value) for value in data_operands(node, rank)}
        return Move(node, operands, {value: after.steps(value) for value in node.results}, changes)

    def steps(self, value: Value) -> ViewSteps:
        shape = with_rank(value.shape, len(self.perm))
        if shape == value.shape:
            return (transposing(shape, self.perm),)
        require(shape.count(None) <= 1, "an operand of lower rank has several unknown dimensions")
        return ViewStep(shape), transposing(shape, self.perm)

    def _without(self, axes: tuple[int, ...]) -> Permutation:
        kept = [axis for axis in self.perm if axis not in axes]
        return Permutation(tuple(map(sorted(kept).index, kept)))

    def _with(self, axes: tuple[int, ...]) -> Permutation:
        """With further axes, which stay in their places."""
        every_axis = range(len(self.perm) + len(axes))
        others = [axis for axis in every_axis if axis not in axes]
        moved = (others[axis] for axis in self.perm)
        return Permutation(tuple(axis if axis in axes else next(moved) for axis in every_axis))


class UnitAxes(NamedTuple):
    """The layout in which tensors of `rank` gain or lose axes of length 1, whatever their sizes."""

    sources: Sources
    rank: int

    @staticmethod
    def both_ways(short: Shape, long: Shape) -> tuple[UnitAxes, UnitAxes] | None:
        """The layouts that lengthen and that shorten, if `long` is `short` with axes of length 1."""
        places: list[int] = []
        for axis, dim in enumerate(long):
            if short[len(places) :][:1] == (dim,):
                places.append(axis)
            elif dim != 1:
                return None
        if len(places) < len(short):
            return None
        sources = (places.index(axis) if axis in places else None for axis in range(len(long)))
        return UnitAxes(tuple(sources), len(short)), UnitAxes(tuple(places), len(long))

    def move(self, node: Node) -> Move:
        require(len(frame_of(node)) == self.rank, "the rank differs")
        changes, missing = changes_for(node, self.sources), missing_axes(node)
        before, after = (missing, ()) if isinstance(node, ops.Pack) else ((), missing)
        data = data_operands(node, len(self.sources))
        operands = {value: self._steps(value, before) for value in data}
        results = {value: self._steps(value, after) for value in node.results}
        return Move(node, operands, results, changes)

    def _steps(self, value: Value, missing: tuple[int, ...]) -> ViewSteps:
        axes = [axis for axis in range(self.rank) if axis not in missing]
        dims = dict(zip(axes, with_rank(value.shape, len(axes)), strict=True))
        require(all(dims[axis] == 1 for axis in dims.keys() - self.sources), "an axis is not 1")
        require(value.shape.count(None) <= 1, "several dimensions are unknown")
        require(not has_channels(value), "an operand is quantized by channel")
        kept = (old for old in self.sources if old not in missing)
        return (ViewStep(tuple(1 if old is None else dims[old] for old in kept)),)
