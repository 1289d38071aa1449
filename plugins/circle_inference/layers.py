"""Shape rules of elementwise operators and layers."""

from __future__ import annotations

from typing import Any

from circle_core import Dim, Node, OpTable, Shape, ShapeRule, ops

from .dims import broadcast, divided, expect, integers, of_rank, product
from .windows import windows

rules: OpTable[ShapeRule] = OpTable()


@rules.register(ops.Elementwise)
def elementwise(node: Node) -> Shape:
    return broadcast(*[value.shape for value in node.operands if value])


@rules.register(ops.Unary, ops.Softmax, ops.LogSoftmax, ops.InstanceNorm, ops.RmsNorm, ops.RoPE)
def as_input(node: Any) -> Shape:
    shape: Shape = node.input.shape
    return shape


@rules.register(ops.Conv2D)
def conv(node: ops.Conv2D) -> Shape:
    outputs, _, _, per_group = of_rank(node.filter, 4)
    divided(of_rank(node.input, 4)[3], per_group or 1)
    return _slid(node, outputs)


@rules.register(ops.DepthwiseConv2D)
def depthwise(node: ops.DepthwiseConv2D) -> Shape:
    outputs = of_rank(node.filter, 4)[3]
    divided(outputs, of_rank(node.input, 4)[3] or 1)
    return _slid(node, outputs)


@rules.register(ops.Pool2D)
def pool(node: ops.Pool2D) -> Shape:
    return _slid(node, of_rank(node.input, 4)[3])


def _slid(node: ops.Conv2D | ops.DepthwiseConv2D | ops.Pool2D, channels: Dim) -> Shape:
    batch, height, width, _ = node.input.shape
    down, across = windows(node)
    return batch, down.steps(height), across.steps(width), channels


@rules.register(ops.TransposeConv)
def transpose_conv(node: ops.TransposeConv) -> Shape:
    return integers(node.output_shape, 4)


@rules.register(ops.FullyConnected)
def fully_connected(node: ops.FullyConnected) -> Shape:
    outputs, inputs = of_rank(node.filter, 2)
    shape = node.input.shape
    if node.keep_num_dims:
        fits = shape and (None in (shape[-1], inputs) or shape[-1] == inputs)
        expect(fits, f"the input {node.input.type} doesn't fit the weights {node.filter.type}")
        return (*shape[:-1], outputs)
    return None if inputs is None else divided(product(shape), inputs), outputs


@rules.register(ops.BatchMatMul)
def batch_matmul(node: ops.BatchMatMul) -> Shape:
    x, y = node.x.shape, node.y.shape
    expect(min(len(x), len(y)) >= 2, "both operands need at least two axes")
    rows, inner_x = x[:-3:-1] if node.adj_x else x[-2:]
    inner_y, columns = y[:-3:-1] if node.adj_y else y[-2:]
    fits = None in (inner_x, inner_y) or inner_x == inner_y
    expect(fits, f"{node.x.type} and {node.y.type} cannot be multiplied")
    return (*broadcast(x[:-2], y[:-2]), rows, columns)


@rules.register(ops.ResizeBilinear, ops.ResizeNearestNeighbor)
def resize(node: ops.ResizeBilinear | ops.ResizeNearestNeighbor) -> Shape:
    batch, _, _, channels = of_rank(node.input, 4)
    return (batch, *integers(node.size, 2), channels)


@rules.register(ops.Reduction)
def reduction(node: ops.Reduction) -> Shape:
    integers(node.axis)
    axes = node.axes
    if node.keep_dims:
        return tuple(1 if axis in axes else dim for axis, dim in enumerate(node.input.shape))
    return tuple(dim for axis, dim in enumerate(node.input.shape) if axis not in axes)
