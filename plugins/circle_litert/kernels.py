"""The built-in kernels of LiteRT 2, and their limits."""

from __future__ import annotations

import itertools

from circle_core import Kernel, Node, Precision, ops

ALL = ~Precision(0)
NO_INT16 = ~Precision.INT16
UNQUANTIZED = ~(Precision.INT8 | Precision.INT16)


def has_bias(node: ops.Conv2D) -> str | None:
    return None if node.bias else "no bias"


def plain_weights(node: ops.FullyConnected) -> str | None:
    return (
        "shuffled weights" if node.weights_format is ops.WeightsFormat.SHUFFLED16x1FLOAT32 else None
    )


def real_input(node: ops.Unary) -> str | None:
    return None if node.input.dtype.is_float or node.input.is_quantized else "plain integers"


def keeps_shape(node: ops.PRelu) -> str | None:
    return None if node.result.shape == node.x.shape else "an alpha that stretches the input"


def adjacent_axes(node: ops.ReverseV2) -> str | None:
    is_known = node.axis.is_constant and node.input.rank
    axes = sorted(axis % node.input.rank for axis in node.axis.ints) if is_known else []
    has_gap = any(later != axis + 1 for axis, later in itertools.pairwise(axes))
    return "axes that are not adjacent" if has_gap else None


def int16_rank(node: ops.Softmax) -> str | None:
    return (
        "a rank above 4" if node.input.rank > 4 and Precision.of(node) is Precision.INT16 else None
    )


# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (Kernel(UNQUANTIZED), [Node]),
    (Kernel(ALL), [
        ops.DepthwiseConv2D, ops.TransposeConv, ops.AveragePool2D, ops.MaxPool2D, ops.ResizeBilinear,
        ops.Abs, ops.Exp, ops.Log, ops.Sqrt, ops.Rsqrt, ops.LeakyRelu, ops.Logistic, ops.Tanh,
        ops.Gelu, ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin, ops.TopKV2, ops.Shape, ops.Rank,
        ops.View, ops.Split, ops.SplitV, ops.Unpack, ops.Gather, ops.GatherNd, ops.BroadcastTo,
        ops.MirrorPad, ops.BatchToSpaceND, ops.SpaceToBatchND, ops.ResizeNearestNeighbor, ops.Join,
        ops.Select, ops.Quantize, ops.Dequantize, ops.Densify, ops.DeclaredCustom, ops.Effectful,
    ]),
    (Kernel(ALL, max_rank=6), [ops.Transpose, ops.Add, ops.Sub, ops.Mul]),
    (Kernel(ALL, max_rank=5), [
        ops.Maximum, ops.Minimum, ops.SelectV2, ops.BatchMatMul, ops.Slice, ops.StridedSlice,
        ops.Pad, ops.PadV2,
    ]),
    (Kernel(ALL, limits=[has_bias]), [ops.Conv2D]),
    (Kernel(ALL, limits=[plain_weights]), [ops.FullyConnected]),
    (Kernel(ALL, limits=[real_input]), [ops.Relu, ops.Relu6]),
    (Kernel(ALL, limits=[adjacent_axes]), [ops.ReverseV2]),
    (Kernel(ALL, limits=[int16_rank]), [ops.Softmax]),
    (Kernel(NO_INT16), [
        ops.ArgExtreme, ops.Elu, ops.Relu0To1, ops.HardSwish, ops.LogSoftmax, ops.OneHot,
        ops.DepthToSpace, ops.SpaceToDepth, ops.Tile,
    ]),
    (Kernel(NO_INT16, max_rank=4), [ops.Comparison, ops.SquaredDifference, ops.L2Normalization]),
    (Kernel(NO_INT16, max_rank=4, limits=[keeps_shape]), [ops.PRelu]),
    (Kernel(NO_INT16, limits=[real_input]), [ops.ReluN1To1]),
    (Kernel(UNQUANTIZED, max_rank=5), [ops.Div]),
    (Kernel(UNQUANTIZED, max_rank=4), [ops.Pow, ops.FloorDiv, ops.FloorMod]),
    (None, [
        ops.InstanceNorm, ops.BCQFullyConnected, ops.BCQGather, ops.GRU, ops.RmsNorm, ops.RoPE,
        ops.RunModel, ops.Attention,
    ]),
]
# fmt: on

KERNELS = {operator: kernel for kernel, operators in _ROWS for operator in operators}
