"""Operators on tensors of a high rank, or in a form that a kernel refuses, on views of a low one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from circle_core import Builder, Node, Pass, Value, ops, require
from circle_core.patterns import Reduction, Transpose, constant, op, var

from .lowering import Lowering, require_one_grid
from .moving import Moving, ranges_of
from .shaping import along, consecutive_runs, permuted, reshaped, sliced, strided

_VIEW_RANK = 3
"""The axes before, of and after the one that matters. Every runtime takes so many."""


def merged_elementwise(build: Builder, node: Node, operands: Sequence[Value]) -> Value:
    """The node on other operands, with neighbouring axes as one where all broadcast alike."""
    shape = node.result.static_shape
    shapes = [(1,) * (len(shape) - each.rank) + each.static_shape for each in operands]
    long_axes = [axis for axis, dim in enumerate(shape) if dim != 1]
    alike = itertools.groupby(long_axes, lambda axis: [own[axis] == 1 for own in shapes])
    groups = [list(axes) for _, axes in alike] or [[]]
    require(len(groups) < len(shape), "no axes can be merged")
    views = [
        reshaped(build, each, [math.prod(own[axis] for axis in group) for group in groups])
        for each, own in zip(operands, shapes, strict=True)
    ]
    return reshaped(build, build.like(node, *views), shape)


class MergeElementwiseAxes(Lowering):
    """x + y  =  reshape(reshape(x) + reshape(y)), with as few axes as the broadcast allows"""

    name = "merge_elementwise_axes"
    quantized = True
    pattern = op(ops.Elementwise)().where(lambda node: node.result.rank > _VIEW_RANK)

    def replace(self, build: Builder, root: Node) -> Value:
        return merged_elementwise(build, root, list(filter(None, root.operands)))


class MergeRowAxes(Lowering):
    """softmax(x)  =  reshape(softmax(the rows of x)), and likewise for other norms of a row"""

    name = "merge_row_axes"
    quantized = True
    pattern = op(ops.Softmax, ops.LogSoftmax, ops.L2Normalization, ops.RmsNorm)(var("x"))

    def replace(self, build: Builder, root: Node, x: Value) -> Value:
        require(x.rank not in (0, _VIEW_RANK), "it has that rank already")
        *leading, width = x.static_shape
        rows = reshaped(build, x, [1, math.prod(leading), width])
        return reshaped(build, build.like(root, input=rows), x.shape)


class ReduceAxisByAxis(Lowering):
    """mean(x, axes)  =  for each run of neighbouring axes, the middle one of a view of rank 3"""

    name = "reduce_axis_by_axis"
    quantized = True
    pattern = Reduction(var("x"), constant())

    def replace(self, build: Builder, root: ops.Reduction, x: Value) -> Value:
        runs = consecutive_runs(root.axes)
        require(runs and (x.rank, root.axes) != (_VIEW_RANK, (1,)), "it has that form already")
        require(len(runs) == 1 or not x.is_quantized, "it would round more than once")
        for run in runs:
            x = along(build, x, run, lambda view: build.like(root, view, [1], keep_dims=True))
        return reshaped(build, x, root.result.shape)


class MoveAxisByAxis(Moving):
    """slice(x)  =  for each axis that it changes, the middle one of a view of rank 3

    Likewise for strided_slice and the pads.
    """

    name = "move_axis_by_axis"
    pattern = op(ops.Slice, ops.StridedSlice, ops.Pad, ops.PadV2, ops.MirrorPad)(
        var().where(lambda value: value.rank > _VIEW_RANK)
    )

    def spell(self, build: Builder, root: Any) -> Value:
        x: Value = root.input
        changes: dict[int, Callable[[Value], Value]]
        if isinstance(root, ops.Slice | ops.StridedSlice):
            changes = {
                axis: partial(_cut_middle, build, root, taken)
                for axis, taken in enumerate(ranges_of(root))
                if taken != range(x.static_shape[axis])
            }
        else:
            changes = {
                axis: partial(_pad_middle, build, root, borders)
                for axis, borders in enumerate(root.paddings.data.tolist())
                if np.any(borders)
            }
        for axis, change in changes.items():
            x = along(build, x, range(axis, axis + 1), change)
        return x


def _cut_middle(build: Builder, node: Node, taken: range, view: Value) -> Value:
    if isinstance(node, ops.Slice):
        return sliced(build, view, {1: taken})
    outer, _, inner = view.static_shape
    return strided(build, view, [range(outer), taken, range(inner)])


def _pad_middle(build: Builder, node: Node, borders: list[int], view: Value) -> Value:
    return build.like(node, input=view, paddings=[[0, 0], borders, [0, 0]])


class MergeConcatenationAxes(Lowering):
    """concatenation(x, y)  =  the same along the middle axis of views of rank 3"""

    name = "merge_concatenation_axes"
    quantized = True
    pattern = op(ops.Concatenation)(var().where(lambda value: value.rank > _VIEW_RANK))

    def replace(self, build: Builder, root: ops.Concatenation) -> Value:
        require_one_grid(root)
        shape, axis = root.result.static_shape, root.axis % root.result.rank
        outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
        views = [reshaped(build, x, [outer, x.shape[axis], inner]) for x in root.inputs]
        return reshaped(build, self.joined(build, views, 1), shape)


class SplitTranspose(Moving):
    """transpose(x), of a rank above 4  =  transposes that each swap the middle axes of rank 4"""

    name = "split_transpose"
    pattern = Transpose(var().where(lambda value: value.rank > 4), constant())

    def spell(self, build: Builder, root: ops.Transpose) -> Value:
        x = root.input
        return permuted(build, x, x.static_shape, [axis % x.rank for axis in root.perm.ints])


PASSES: list[type[Pass]] = [
    MergeElementwiseAxes, MergeRowAxes, ReduceAxisByAxis, MoveAxisByAxis, MergeConcatenationAxes,
    SplitTranspose,
]  # fmt: skip
