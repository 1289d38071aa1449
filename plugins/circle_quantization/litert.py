"""LiteRT's schemes, and which operators it has integer kernels for."""

from __future__ import annotations

from functools import partial

import attrs

from circle_core import DType, Node, ops

from .encoding import Encoding
from .scheme import Scheme

# fmt: off
_LAYERS = (ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv, ops.FullyConnected)
_INT16_KERNELS = (
    *_LAYERS, ops.BatchMatMul, ops.AveragePool2D, ops.MaxPool2D, ops.Softmax, ops.ResizeBilinear,
    ops.Add, ops.Sub, ops.Mul, ops.Maximum, ops.Minimum, ops.Abs, ops.Exp, ops.Log, ops.Sqrt,
    ops.Rsqrt, ops.Relu, ops.Relu6, ops.LeakyRelu, ops.Logistic, ops.Tanh, ops.Gelu,
    ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin, ops.TopKV2, ops.Shape, ops.Rank,
    ops.View, ops.Transpose, ops.Slice, ops.StridedSlice, ops.Split, ops.SplitV, ops.Unpack,
    ops.Gather, ops.GatherNd, ops.BroadcastTo, ops.ReverseV2, ops.Pad, ops.PadV2, ops.MirrorPad,
    ops.BatchToSpaceND, ops.SpaceToBatchND, ops.ResizeNearestNeighbor, ops.Concatenation, ops.Pack,
    ops.Select, ops.SelectV2,
)
_INT8_KERNELS = (
    *_INT16_KERNELS, ops.Comparison, ops.ArgExtreme, ops.SquaredDifference, ops.PRelu, ops.Elu,
    ops.ReluN1To1, ops.Relu0To1, ops.HardSwish, ops.LogSoftmax, ops.L2Normalization, ops.OneHot,
    ops.DepthToSpace, ops.SpaceToDepth, ops.Tile,
)
# fmt: on


def _supports(kernels: tuple[type[Node], ...], node: Node) -> bool:
    if isinstance(node, _LAYERS) and not node.filter.is_constant:
        return False
    if isinstance(node, ops.Activated) and node.activation is ops.Activation.TANH:
        return False
    return isinstance(node, (*kernels, ops.DeclaredCustom))


def _supports_int16(node: Node) -> bool:
    if isinstance(node, ops.Softmax) and node.input.rank > 4:  # LiteRT 2.1 refuses that
        return False
    return _supports(_INT16_KERNELS, node)


INT8 = Scheme(
    name="int8",
    family="litert",
    activations=Encoding(DType.INT8),
    weights=Encoding(DType.INT8, symmetric=True),
    supports=partial(_supports, _INT8_KERNELS),
    fixed={
        ops.Logistic: (1 / 256, -128),
        ops.Softmax: (1 / 256, -128),
        ops.Tanh: (1 / 128, 0),
        ops.LogSoftmax: (1 / 16, 127),
        ops.L2Normalization: (1 / 128, 0),
    },
    # Comparisons round both sides to 1/256, by factors that must be under 1.
    input_scales={ops.Comparison: (1 / 512, 1)},
)
INT16X8 = attrs.evolve(
    INT8,
    name="int16x8",
    activations=Encoding(DType.INT16, symmetric=True),
    # With more bits, the factor from the accumulator to the result underflows in the kernels.
    bias=Encoding(DType.INT64, symmetric=True, bits=40),
    supports=_supports_int16,
    fixed=dict.fromkeys([ops.Logistic, ops.Softmax, ops.Tanh], (1 / 32768, 0)),
    # Beyond that, the index into their table overflows.
    input_scales=dict.fromkeys([ops.Logistic, ops.Tanh], (0, 2)),
)

SCHEMES = [INT8, INT16X8]
