"""Shape rules of elementwise operators and layers."""

from __future__ import annotations

from typing import Any

from circle_core import Dim, ModelError, Node, NotStatic, OpTable, Shape, ShapeRule, Value, ops

from .dims import broadcast, divided, expect, integers, of_min_rank, of_rank, product
from .windows import Window, windows

rules: OpTable[ShapeRule] = OpTable()


@rules.register(ops.Elementwise)
def elementwise(node: Node) -> Shape:
    return broadcast(*[value.shape for value in node.operands if value])


@rules.register(ops.Binary)
def binary(node: ops.Binary) -> Shape:
    x, y = node.x.shape, node.y.shape
    return x if x == y else broadcast(x, y)


@rules.register(ops.Select)
def select(node: ops.Select) -> Shape:
    if node.result.has_rank and all(set(value.shape) <= {1} for value in node.values):
        raise NotStatic("a choice between single elements keeps the shape that the file states")
    return broadcast(node.x.shape, node.y.shape)


@rules.register(
    ops.Unary, ops.Softmax, ops.LogSoftmax, ops.InstanceNorm, ops.RmsNorm, ops.RoPE, ops.Cumsum,
    ops.L2Normalization, ops.LocalResponseNormalization, ops.Densify, ops.ReverseV2,
    ops.ReverseSequence, ops.MatrixSetDiag, ops.DynamicUpdateSlice,
)  # fmt: skip
def as_input(node: Any) -> Shape:
    shape: Shape = node.input.shape
    return shape


@rules.register(ops.Conv2D)
def conv(node: ops.Conv2D) -> Shape:
    outputs, _, _, per_group = of_rank(node.filter, 4)
    _expect_multiple(node, of_rank(node.input, 4)[3], per_group)
    return _slid(node, _with_bias(outputs, node.bias))


@rules.register(ops.DepthwiseConv2D)
def depthwise(node: ops.DepthwiseConv2D) -> Shape:
    outputs = of_rank(node.filter, 4)[3]
    _expect_multiple(node, outputs, of_rank(node.input, 4)[3])
    return _slid(node, _with_bias(outputs, node.bias))


@rules.register(ops.Pool2D)
def pool(node: ops.Pool2D) -> Shape:
    return _slid(node, of_rank(node.input, 4)[3])


def _slid(node: ops.Conv2D | ops.DepthwiseConv2D | ops.Pool2D, channels: Dim) -> Shape:
    batch, height, width, _ = node.input.shape
    down, across = windows(node)
    return batch, down.steps(height), across.steps(width), channels


def _expect_multiple(node: Any, whole: Dim, part: Dim) -> None:
    if whole is not None and part is not None and (part == 0 or whole % part):
        raise _misfit(node)


def _misfit(node: Any) -> ModelError:
    return ModelError(f"the input {node.input.type} doesn't fit the filter {node.filter.type}")


def _with_bias(outputs: Dim, bias: Value | None) -> Dim:
    """The number of output channels, which the bias must agree with."""
    if bias and bias.is_stored and outputs is not None and bias.size not in (1, outputs):
        raise ModelError(f"the bias {bias.type} doesn't fit {outputs} output channels")
    return outputs


@rules.register(ops.TransposeConv)
def transpose_conv(node: ops.TransposeConv) -> Shape:
    outputs, _, _, inputs = of_rank(node.filter, 4)
    _expect_multiple(node, of_rank(node.input, 4)[3], inputs)
    _with_bias(outputs, node.bias)
    expect(min(node.stride_h, node.stride_w) > 0, "its strides must be positive")
    return integers(node.output_shape, 4)


@rules.register(ops.Conv3D)
def conv3d(node: ops.Conv3D) -> Shape:
    batch, *space, channels = of_rank(node.input, 5)
    *_, inputs, outputs = of_rank(node.filter, 5)
    _expect_multiple(node, channels, inputs)
    strides = node.stride_d, node.stride_h, node.stride_w
    dilations = node.dilation_d, node.dilation_h, node.dilation_w
    axes = zip(space, node.filter.static_shape, strides, dilations, strict=False)
    steps = (
        Window(size, stride, dilation, node.padding).steps(length)
        for length, size, stride, dilation in axes
    )
    return batch, *steps, _with_bias(outputs, node.bias)


@rules.register(ops.Conv3DTranspose)
def conv3d_transpose(node: ops.Conv3DTranspose) -> Shape:
    return integers(node.output_shape, 5)


@rules.register(ops.FullyConnected)
def fully_connected(node: ops.FullyConnected) -> Shape:
    outputs, inputs = of_rank(node.filter, 2)
    shape, outputs = node.input.shape, _with_bias(outputs, node.bias)
    if node.keep_num_dims:
        if not (shape and (shape[-1] == inputs or None in (shape[-1], inputs))):
            raise _misfit(node)
        return *shape[:-1], outputs
    count = product(shape)
    _expect_multiple(node, count, inputs)
    return None if inputs is None else divided(count, inputs), outputs


@rules.register(ops.BCQFullyConnected)
def bcq_fully_connected(node: ops.BCQFullyConnected) -> Shape:
    """Its input is [I,N] and its result [O,N]. Each cluster is a bit width and a count of rows."""
    return sum(integers(node.weights_clusters)[1::2]), of_rank(node.input, 2)[1]


@rules.register(ops.BatchMatMul)
def batch_matmul(node: ops.BatchMatMul) -> Shape:
    x, y = node.x.shape, node.y.shape
    expect(min(len(x), len(y)) >= 2, "both operands need at least two axes")
    rows, inner_x = x[:-3:-1] if node.adj_x else x[-2:]
    inner_y, columns = y[:-3:-1] if node.adj_y else y[-2:]
    if inner_x != inner_y and None not in (inner_x, inner_y):
        raise ModelError(f"{node.x.type} and {node.y.type} cannot be multiplied")
    return (*broadcast(x[:-2], y[:-2]), rows, columns)


@rules.register(ops.ResizeBilinear, ops.ResizeNearestNeighbor)
def resize(node: ops.ResizeBilinear | ops.ResizeNearestNeighbor) -> Shape:
    batch, _, _, channels = of_rank(node.input, 4)
    return (batch, *integers(node.size, 2), channels)


@rules.register(ops.Reduction)
def reduction(node: ops.Reduction) -> Shape:
    integers(node.axis)
    axes = node.axes if node.input.shape else ()  # a scalar takes any axis
    if node.keep_dims:
        return tuple(1 if axis in axes else dim for axis, dim in enumerate(node.input.shape))
    return tuple(dim for axis, dim in enumerate(node.input.shape) if axis not in axes)


@rules.register(ops.Rfft2d)
def rfft2d(node: ops.Rfft2d) -> Shape:
    height, width = integers(node.fft_length, 2)
    return *of_min_rank(node.input, 2)[:-2], height, width // 2 + 1
