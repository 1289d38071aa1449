"""How operators follow a reshape of their leading axes."""

from __future__ import annotations

import itertools
import math
from typing import NamedTuple

import numpy as np

from circle_core import Declined, Node, OpTable, Shape, Value, ops, require

from .index_map import ViewStep, ViewSteps
from .moves import Move, data_operands, frame_of, with_rank
from .views import has_channels

FIXED_AXES: OpTable[int] = OpTable(
    {
        ops.Elementwise: 0,
        ops.Reduction: 0,
        ops.Softmax: 1,
        ops.LogSoftmax: 1,
        ops.L2Normalization: 1,
        ops.BatchMatMul: 2,
    }
)
"""The operators that can follow, and how many of their last axes must stay as they are."""


class Regrouping(NamedTuple):
    """The layout in which tensors that begin with the axes `old` begin with `new` instead."""

    old: Shape
    new: Shape

    @staticmethod
    def between(old: Shape, new: Shape) -> Regrouping:
        """The most general one that reshapes `old` to `new`."""
        while len(old) > 1 and len(new) > 1 and old[-1] == new[-1] and old[-1] is not None:
            old, new = old[:-1], new[:-1]
        return Regrouping(old, new)

    def move(self, node: Node) -> Move:
        fixed = FIXED_AXES.find(node)
        if fixed is None:
            raise Declined("the operator depends on its shape")
        frame = frame_of(node)
        require(frame[: len(self.old)] == self.old, "the leading axes differ")
        require(len(frame) - len(self.old) >= fixed, "an axis that it works along would change")
        require(frame.count(None) <= 1, "several dimensions are unknown")
        require(self.old.count(None) == self.new.count(None), "an unknown dimension is lost")
        new_frame = self.new + frame[len(self.old) :]

        data = data_operands(node, len(new_frame))
        require(not any(map(has_channels, data)), "an operand is quantized by channel")
        # Two unknown sizes may differ at run time, one being stretched to the other.
        require(len({value for value in data if None in value.shape}) <= 1, "sizes may differ")
        operands = {value: self._steps(value, len(frame)) for value in data}
        if not isinstance(node, ops.Reduction):
            return Move(node, operands, {node.result: self._steps(node.result, len(frame))}, {})

        kept = self._shape(tuple(1 if axis in node.axes else dim for axis, dim in enumerate(frame)))
        axes = [axis for axis, dim in enumerate(new_frame) if kept[axis] != dim]
        require(axes, "it reduces nothing")
        if not node.keep_dims:
            kept = tuple(dim for axis, dim in enumerate(kept) if axis not in axes)
        changes = {"axis": np.array(axes, np.int32)}
        return Move(node, operands, {node.result: (ViewStep(kept),)}, changes)

    def _steps(self, value: Value, rank: int) -> ViewSteps:
        return (ViewStep(self._shape(with_rank(value.shape, rank))),)

    def _shape(self, shape: Shape) -> Shape:
        """The new shape of a tensor that may have 1 for some of the old axes."""
        lead, rest = shape[: len(self.old)], shape[len(self.old) :]
        if lead == self.old:
            return self.new + rest
        if all(dim == 1 for dim in lead):
            return (1,) * len(self.new) + rest
        require(None not in (*lead, *self.old), "it is broadcast along unknown dimensions")

        # Old axes fall into stretches that the tensor has or lacks; no new axis may span two.
        axes = [(dim == size, size or 1) for dim, size in zip(lead, self.old, strict=True)]
        stretches = itertools.groupby((axis for axis in axes if axis[1] > 1), lambda axis: axis[0])
        dims, has, left = [], False, 1
        for dim in self.new:
            if dim != 1 and left == 1:
                has, stretch = next(stretches)
                left = math.prod(size for _, size in stretch)
            left, remainder = divmod(left, dim or 1)
            require(not remainder, "it is broadcast along a part of a new axis")
            dims.append(dim if has else 1)
        return (*dims, *rest)
