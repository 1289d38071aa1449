"""Tensors that are cut into pieces, or put together from them, by as few operators as can be."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Concatenation,
    DynamicUpdateSlice,
    Gather,
    Slice,
    StridedSlice,
    View,
    constant,
    each,
    op,
    scalar,
    siblings,
    var,
)
from circle_inference.api import sliced_axes

from .chains import axis_of


class Piece(NamedTuple):
    """A stretch of one axis, with all of the others. A single entry may lose that axis."""

    axis: int
    span: range
    drops_axis: bool = False


def piece_of(node: Node) -> Piece | None:
    """What a Slice, a StridedSlice or a Gather of one index takes, if that is a piece."""
    if isinstance(node, ops.Gather):
        axis, index = node.axis % node.input.rank, node.indices.ints[0]
        is_plain = node.indices.rank <= 1 and not node.batch_dims and index >= 0
        return Piece(axis, range(index, index + 1), not node.indices.rank) if is_plain else None
    assert isinstance(node, ops.Slice | ops.StridedSlice)
    axes = sliced_axes(node)
    cuts = [
        (place, axis)
        for place, axis in enumerate(axes)
        if not (axis.is_whole and isinstance(axis.pick, slice))
    ]
    if len(cuts) != 1:
        return None
    ((place, (pick, length)),) = cuts
    if pick is None or length is None:
        return None
    if isinstance(pick, int):
        return Piece(place, range(pick % length, pick % length + 1), drops_axis=True)
    return Piece(place, span) if (span := range(length)[pick]).step == 1 else None


class MergeSlices(Rewrite):
    """x[:a], x[a:b], x[b:]  =  split(x), and x[0], x[1], ...  =  unpack(x)"""

    name = "merge_slices"
    quantized = True
    # Shapes are cut up too, but other passes can follow those only through single slices.
    x = var("x").where(lambda value: value.dtype is DType.FLOAT32 or value.is_quantized)
    bounds = constant(), constant()
    pattern = siblings(
        Slice(x, *bounds) | StridedSlice(x, *bounds, constant()) | Gather(x, scalar()), sharing="x"
    )

    def replace(self, build: Builder, x: Value, roots: list[Node]) -> dict[Value, Value]:
        require(not x.is_stored, "a constant's slices are folded")
        by_start: dict[tuple[int, bool], dict[int, tuple[range, Value]]] = defaultdict(dict)
        for node in roots:
            if (piece := piece_of(node)) and piece.span and node.result.grid == x.grid:
                axis, span, drops_axis = piece
                by_start[axis, drops_axis].setdefault(span.start, (span, node.result))

        for (axis, drops_axis), pieces in by_start.items():
            parts, end = [], 0
            while end in pieces:
                span, part = pieces[end]
                parts.append(part)
                end = span.stop
            if end == x.shape[axis] and len(parts) > 1:
                cut = _unpack if drops_axis else _split
                return dict(zip(parts, cut(build, x, axis, parts), strict=True))
        return {}


def _unpack(build: Builder, x: Value, axis: int, parts: list[Value]) -> Sequence[Value]:
    return build.node(ops.Unpack, x, num=len(parts), axis=axis).results


def _split(build: Builder, x: Value, axis: int, parts: list[Value]) -> Sequence[Value]:
    sizes = [part.shape[axis] for part in parts]
    if len(set(sizes)) == 1:
        return build.node(ops.Split, axis, x, num_splits=len(parts)).results
    return build.node(ops.SplitV, x, sizes, axis, num_splits=len(parts)).results


class SliceConcatenation(Rewrite):
    """concat(a, b, c)[those of a and b]  =  concat(a, b), and a slice within a part is that part's"""

    name = "slice_concatenation"
    pattern = op(ops.Slice, ops.StridedSlice)(Concatenation().shared().named("join"))

    def replace(self, build: Builder, root: Node, join: ops.Concatenation) -> Value | None:
        piece, axis = piece_of(root), axis_of(join)
        if piece is None or piece.axis != axis:
            return None
        taken = _parts_within(build, join.inputs, axis, piece.span)
        if not taken:
            return build.constant(np.zeros(root.result.static_shape), root.result.dtype)
        result = taken[0] if len(taken) == 1 else build.like(join, *taken)
        if piece.drops_axis:
            result = build.reshape(result, np.array(root.result.static_shape, np.int32))
        require(len(build.created) <= 1, "it would take more operators")
        return result


class UpdateConcatenation(Rewrite):
    """update_slice(concat(a, b, c), u, where b is)  =  concat(a, u, c), and so for a constant

    An unrolled loop fills its result this way, a row in each step.
    """

    name = "update_concatenation"
    pattern = DynamicUpdateSlice(
        (Concatenation().shared().named("join") | constant()).named("x"),
        var("u"),
        constant("start"),
    )

    def replace(
        self, build: Builder, x: Value, join: ops.Concatenation | None, u: Value, start: Value
    ) -> Value:
        old, new = x.static_shape, u.static_shape
        axes = [axis for axis in range(x.rank) if old[axis] != new[axis]]
        require(len(axes) == 1, "the update is no stretch of one axis")
        (axis,) = axes
        require(join is None or axis_of(join) == axis, "the parts lie along another axis")
        parts = join.inputs if join else [x]
        first = min(max(start.ints[axis], 0), old[axis] - new[axis])
        before = _parts_within(build, parts, axis, range(first))
        after = _parts_within(build, parts, axis, range(first + new[axis], old[axis]))
        require(not build.created, "it would take more operators")
        return build.concatenation(*before, u, *after, axis=axis)


def _parts_within(build: Builder, parts: Sequence[Value], axis: int, span: range) -> list[Value]:
    """What a stretch of the joined parts holds of each: the part itself, or a slice of it."""
    taken, start = [], 0
    for part in parts:
        length = part.static_shape[axis]
        if own := range(max(span.start - start, 0), min(span.stop - start, length)):
            taken.append(part if len(own) == length else _cut(build, part, axis, own))
        start += length
    return taken


def _cut(build: Builder, value: Value, axis: int, span: range) -> Value:
    begin, size = [0] * value.rank, list(value.static_shape)
    begin[axis], size[axis] = span.start, len(span)
    if value.is_constant and not value.would_duplicate():
        return value.derive(lambda array: array.take(span, axis), shape=tuple(size))
    return build.slice(value, begin, size)


class RemoveEmptyParts(Rewrite):
    """concat(a, nothing, b)  =  concat(a, b)"""

    name = "remove_empty_parts"
    quantized = True
    pattern = Concatenation().where(lambda node: any(0 in part.shape for part in node.inputs))

    def replace(self, build: Builder, root: ops.Concatenation) -> Value:
        axis = axis_of(root)
        parts = [part for part in root.inputs if part.shape[axis] != 0]
        require(0 < len(parts) < len(root.inputs), "the result is empty too")
        return build.like(root, *parts)


class ConcatenationToPack(Rewrite):
    """concat(expand_dims(a), expand_dims(b), ...)  =  pack(a, b, ...)"""

    name = "concatenation_to_pack"
    pattern = Concatenation(each(View(var("parts"))))

    def replace(self, build: Builder, root: ops.Concatenation, parts: list[Value]) -> Value:
        axis, shape = axis_of(root), root.result.shape
        entry = shape[:axis] + shape[axis + 1 :]
        is_stack = shape[axis] == len(parts) > 1 and all(part.shape == entry for part in parts)
        require(is_stack and entry.count(None) <= 1, "the views do more than add that axis")
        return build.pack(*parts, axis=axis)


PASSES: list[type[Pass]] = [
    SliceConcatenation,
    UpdateConcatenation,
    MergeSlices,
    RemoveEmptyParts,
    ConcatenationToPack,
]
