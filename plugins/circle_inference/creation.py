"""Shape rules of operators that make a new tensor, or describe one."""

from __future__ import annotations

import math

import numpy as np

from circle_core import NotStatic, OpTable, Shape, ShapeRule, Value, ops

from .dims import expect, integer, integers, of_min_rank, of_rank

rules: OpTable[ShapeRule] = OpTable()

rules[ops.Shape] = lambda node: (node.input.rank,)
rules[ops.Rank] = lambda node: ()
rules[ops.Fill] = lambda node: integers(node.dims)
rules[ops.SparseToDense] = lambda node: integers(node.output_shape)
rules[ops.Multinomial] = lambda node: (of_rank(node.logits, 2)[0], integer(node.num_samples))


@rules.register(ops.ScatterNd, ops.RandomStandardNormal, ops.RandomUniform)
def as_given(node: ops.ScatterNd | ops.RandomStandardNormal | ops.RandomUniform) -> Shape:
    return integers(node.shape)


@rules.register(ops.Range)
def range_(node: ops.Range) -> Shape:
    start, limit, delta = map(_number, (node.start, node.limit, node.delta))
    expect(delta, "its step is 0")
    if all(isinstance(number, int) for number in (start, limit, delta)):
        steps = -((start - limit) // delta)
    else:
        with np.errstate(all="ignore"):  # a runtime counts in float32, so this must too
            steps = float((np.float32(limit) - np.float32(start)) / np.float32(delta))
    expect(0 <= steps < math.inf, f"steps of {delta} don't lead from {start} to {limit}")
    return (math.ceil(steps),)


def _number(value: Value) -> float:
    is_real = value.dtype.is_float or value.dtype.is_integer
    expect(is_real and value.size == 1, f"{value.name!r} is {value.type}, and should be one number")
    if value.is_quantized:
        raise NotStatic("a runtime may count in integers or in what they stand for")
    number: float = value.data.item()
    return number


@rules.register(ops.OneHot)
def one_hot(node: ops.OneHot) -> Shape:
    shape = node.indices.shape
    axis = ops.normalized_axis(node.axis, len(shape) + 1)
    return *shape[:axis], integer(node.depth), *shape[axis:]


@rules.register(ops.MatrixDiag)
def matrix_diag(node: ops.MatrixDiag) -> Shape:
    shape = of_min_rank(node.diagonal, 1)
    return *shape, shape[-1]


@rules.register(ops.BroadcastArgs)
def broadcast_args(node: ops.BroadcastArgs) -> Shape:
    return (max(node.x.size, node.y.size),)
