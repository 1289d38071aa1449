"""How each operator's operands, axes and paddings follow a permutation of the axes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from circle_core import Declined, Node, OpTable, Value, ops, require

from .index_map import Perm, ViewStep, ViewSteps, inverse, permuted, transposing
from .moves import Move, data_operands, frame_of, padded

Changes = dict[str, Any]

RULES: OpTable[Callable[[Any, Perm], Changes]] = OpTable()
"""What changes in an operator whose data are transposed by `perm`."""


class Permutation(NamedTuple):
    """The layout in which every tensor is transposed by `perm`."""

    perm: Perm

    def move(self, node: Node) -> Move:
        rule = RULES.find(node)
        if rule is None:
            raise Declined("the operator depends on its layout")
        require(len(frame_of(node)) == len(self.perm), "the rank differs")
        operands = {value: self.steps(value) for value in data_operands(node, len(self.perm))}
        if isinstance(node, ops.Reduction) and not node.keep_dims:
            results = {node.result: self._without(node.axes).steps(node.result)}
        else:
            results = {value: self.steps(value) for value in node.results}
        return Move(node, operands, results, rule(node, self.perm))

    def steps(self, value: Value) -> ViewSteps:
        shape = padded(value.shape, len(self.perm))
        if shape == value.shape:
            return (transposing(shape, self.perm),)
        require(shape.count(None) <= 1, "an operand of lower rank has several unknown dimensions")
        return ViewStep(shape), transposing(shape, self.perm)

    def _without(self, axes: tuple[int, ...]) -> Permutation:
        kept = [axis for axis in self.perm if axis not in axes]
        return Permutation(tuple(map(sorted(kept).index, kept)))


def _new_axes(axes: Value, perm: Perm) -> Value:
    """A constant that names axes."""
    return Value.constant(np.take(inverse(perm), axes.data), axes.dtype)


def _reordered(rows: Value, perm: Perm) -> Value:
    """A constant that has an entry for each axis."""
    require(rows.shape[:1] == (len(perm),), "it says nothing of some axes")
    return Value.constant(rows.data[list(perm)], rows.dtype)


@RULES.register(ops.Elementwise)
def _nothing(node: Node, perm: Perm) -> Changes:
    return {}


@RULES.register(ops.Softmax, ops.LogSoftmax, ops.L2Normalization)
def _along_last_axis(node: Node, perm: Perm) -> Changes:
    require(perm[-1:] == (len(perm) - 1,), "the last axis would move")
    return {}


@RULES.register(ops.Concatenation)
def _axis_option(node: ops.Concatenation, perm: Perm) -> Changes:
    return {"axis": inverse(perm)[node.axis]}


@RULES.register(ops.Split, ops.SplitV)
def _axis_operand(node: ops.Split | ops.SplitV, perm: Perm) -> Changes:
    require(not isinstance(node, ops.SplitV) or node.sizes.is_constant, "the sizes are computed")
    return {"axis": _new_axes(node.axis, perm)}


@RULES.register(ops.Reduction)
def _reduced_axes(node: ops.Reduction, perm: Perm) -> Changes:
    return {"axis": np.array(sorted(permuted(inverse(perm), node.axes)), np.int32)}


@RULES.register(ops.Pad, ops.PadV2, ops.MirrorPad)
def _paddings(node: ops.Pad | ops.PadV2 | ops.MirrorPad, perm: Perm) -> Changes:
    return {"paddings": _reordered(node.paddings, perm)}


@RULES.register(ops.Tile)
def _multiples(node: ops.Tile, perm: Perm) -> Changes:
    return {"multiples": _reordered(node.multiples, perm)}


@RULES.register(ops.Slice)
def _box(node: ops.Slice, perm: Perm) -> Changes:
    return {"begin": _reordered(node.begin, perm), "size": _reordered(node.size, perm)}


@RULES.register(ops.StridedSlice)
def _ranges(node: ops.StridedSlice, perm: Perm) -> Changes:
    changes_rank = node.ellipsis_mask or node.new_axis_mask or node.shrink_axis_mask
    require(not changes_rank, "it adds, drops or skips axes")

    def reordered_bits(mask: int) -> int:
        return sum((mask >> old & 1) << new for new, old in enumerate(perm))

    return {
        "begin": _reordered(node.begin, perm),
        "end": _reordered(node.end, perm),
        "strides": _reordered(node.strides, perm),
        "begin_mask": reordered_bits(node.begin_mask),
        "end_mask": reordered_bits(node.end_mask),
    }
