"""The built-in kernels of LiteRT 2.3, from `tflite/kernels`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from circle_core import DType, Kernel, Node, Precision, Tie, ops
from circle_core.kernels import (
    ANY,
    BOOL,
    BYTES,
    CLAMPED,
    FLOAT,
    HALF,
    INT8,
    INT16,
    INT32,
    INTEGERS,
    QUANTIZED,
    REALS,
    UINT8,
    UNCLAMPED,
    WEIGHTS4,
    WEIGHTS8,
    adjacent_axes,
    has_bias,
    keeps_shape,
)
from circle_core.ops import WeightsFormat

from . import limits
from .faults import FAULTS

_PLAIN_WEIGHTS = {"weights_format": set(WeightsFormat) - {WeightsFormat.SHUFFLED16x1FLOAT32}}
XNNPACK_RANK = 6
"""XNNPACK takes some operators of a higher rank from the built-in kernels, and then fails."""

_layer = partial(Kernel, options=CLAMPED)
"""Most kernels take a fused Tanh too, and ignore it."""
_FILTERED = limits.narrow_weights, limits.no_blocks

# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (Kernel(~QUANTIZED), [Node]),  # the rarer operators are taken on trust
    (Kernel(ANY), [
        ops.If, ops.While, ops.Call, ops.StablehloComposite, ops.Effectful, ops.DeclaredCustom,
        ops.LSTM, ops.UnidirectionalSequenceLSTM, ops.Quantize, ops.Dequantize, ops.Densify,
        ops.Shape, ops.Rank, ops.Bitcast, ops.Where,
    ]),

    (Kernel(FLOAT), [ops.Ceil, ops.Square, ops.LocalResponseNormalization]),
    (Kernel(FLOAT | HALF), [ops.Floor, ops.Round, ops.Sin, ops.Cos]),
    (Kernel(FLOAT | HALF, limits=[limits.equal_shapes]), [ops.Atan2]),
    (Kernel(FLOAT | INT32), [ops.Sign, ops.AddN, ops.Pow, ops.FloorDiv, ops.SegmentSum]),
    (Kernel(FLOAT | INTEGERS), [
        ops.ZerosLike, ops.FloorMod, ops.Cumsum, ops.MatrixDiag,
    ]),
    (Kernel(FLOAT | HALF | INTEGERS), [ops.Neg]),
    (Kernel(FLOAT | INT8), [ops.Elu]),
    (Kernel(FLOAT | BYTES), [ops.HardSwish, ops.LogSoftmax, ops.Relu0To1, ops.ReluN1To1]),
    (Kernel(FLOAT | BYTES, limits=[keeps_shape]), [ops.PRelu]),
    (Kernel(FLOAT | BYTES, options=UNCLAMPED), [ops.L2Normalization]),
    (Kernel(FLOAT | INT8 | INT16), [ops.Exp, ops.Log, ops.Sqrt, ops.Rsqrt]),
    (Kernel(FLOAT | INT8 | INT16 | INT32), [ops.Abs]),
    (Kernel(REALS), [ops.Relu, ops.Relu6, ops.LeakyRelu, ops.ResizeBilinear]),
    (Kernel(REALS | HALF), [ops.Logistic, ops.Tanh, ops.Gelu]),
    (Kernel(REALS | HALF, max_rank=XNNPACK_RANK), [ops.Softmax]),
    (Kernel(BOOL), [ops.LogicalAnd, ops.LogicalOr, ops.LogicalNot, ops.ReduceAny, ops.ReduceAll]),

    (Kernel(REALS | HALF | INTEGERS, options=CLAMPED), [ops.Add, ops.Mul]),
    (Kernel(REALS | INTEGERS, options=CLAMPED), [ops.Sub]),
    (Kernel(REALS | INT32, options=CLAMPED), [ops.Div]),
    (Kernel(REALS | HALF | INTEGERS), [ops.Maximum, ops.Minimum, ops.Comparison]),
    (Kernel(ANY), [ops.Equal, ops.NotEqual]),
    (Kernel(FLOAT | INT8 | INT32), [ops.SquaredDifference]),
    (Kernel(REALS | INTEGERS, max_rank=XNNPACK_RANK), [
        ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin, ops.Split,
    ]),
    (Kernel(FLOAT | INT8 | INT16 | INTEGERS), [ops.ReduceProd]),
    (Kernel(FLOAT | BYTES | INT32 | BOOL), [ops.ArgExtreme]),

    (_layer(REALS | WEIGHTS8 | WEIGHTS4, limits=[has_bias, *_FILTERED]), [ops.Conv2D]),
    (_layer(REALS | WEIGHTS8, limits=[has_bias, *_FILTERED]), [ops.DepthwiseConv2D]),
    (_layer(REALS | WEIGHTS8, limits=_FILTERED), [ops.TransposeConv]),
    (Kernel(REALS | WEIGHTS8 | WEIGHTS4, max_rank=XNNPACK_RANK, options=CLAMPED | _PLAIN_WEIGHTS,
            limits=[limits.narrow_weights, limits.usual_blocks]), [ops.FullyConnected]),
    (Kernel(FLOAT | INT8 | INT16, max_rank=5), [ops.BatchMatMul]),
    (_layer(REALS), [ops.AveragePool2D, ops.MaxPool2D]),
    (_layer(FLOAT), [ops.L2Pool2D, ops.Convolution3D]),
    (Kernel(ANY, tie=Tie.FORWARD, limits=[limits.narrow_blocks]), [ops.EmbeddingLookup]),
    (Kernel(FLOAT | INT8), [ops.SVDF]),

    (Kernel(ANY), [
        ops.View, ops.Slice, ops.StridedSlice, ops.Gather, ops.GatherNd, ops.Tile, ops.MirrorPad,
        ops.SpaceToBatchND, ops.BatchToSpaceND, ops.Select, ops.SelectV2, ops.DynamicUpdateSlice,
        ops.Fill,
    ]),
    (Kernel(ANY, max_rank=5), [ops.Pad, ops.PadV2]),
    (Kernel(ANY, max_rank=8), [ops.Transpose, ops.Squeeze, ops.BroadcastTo]),
    (Kernel(ANY, max_rank=8, limits=[adjacent_axes]), [ops.ReverseV2]),
    (Kernel(ANY, max_rank=XNNPACK_RANK, options=UNCLAMPED), [ops.Concatenation]),
    (Kernel(REALS | INTEGERS), [ops.Pack, ops.SplitV, ops.TopKV2]),
    (Kernel(REALS | HALF | INT32 | BOOL), [ops.Unpack, ops.ResizeNearestNeighbor]),
    (Kernel(FLOAT | BYTES | INTEGERS), [ops.DepthToSpace, ops.SpaceToDepth]),
    (Kernel(FLOAT | BYTES | INTEGERS | BOOL), [ops.OneHot]),
    (Kernel(FLOAT | UINT8 | INT16 | INTEGERS), [ops.ReverseSequence]),
    # These would move or fill in levels as if they were numbers.
    (Kernel(FLOAT | INTEGERS | BOOL), [ops.ScatterNd]),
    (Kernel(FLOAT | Precision.INT64), [ops.MatrixSetDiag]),

    (None, [
        ops.InstanceNorm, ops.BCQFullyConnected, ops.BCQGather, ops.GRU, ops.RmsNorm, ops.RoPE,
        ops.RunModel, ops.Attention,
    ]),
]
# fmt: on


def _with_other_types(
    rows: list[tuple[Kernel | None, list[type[Node]]]],
) -> dict[type[Node], Kernel | None]:
    """The rows' table. It takes types such as strings on trust: the tables don't tell them apart."""
    return Kernel.table(
        (kernel and replace(kernel, precisions=kernel.precisions | Precision.OTHER), operators)
        for kernel, operators in rows
    )


def _plain(*taken: DType) -> Kernel:
    return Kernel(limits=[limits.PlainIntegers(*taken)])


# fmt: off
_WITHOUT_SCALES: list[tuple[Kernel, list[type[Node]]]] = [
    (_plain(), [
        ops.Sign, ops.Floor, ops.Ceil, ops.Round, ops.Exp, ops.Log, ops.Sqrt, ops.Rsqrt, ops.Square,
        ops.Sin, ops.Cos, ops.ZerosLike, ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Relu0To1, ops.Elu,
        ops.LeakyRelu, ops.PRelu, ops.Logistic, ops.Tanh, ops.HardSwish, ops.Gelu, ops.Softmax,
        ops.LogSoftmax, ops.L2Normalization, ops.LocalResponseNormalization, ops.Sub, ops.Div,
        ops.Pow, ops.Atan2, ops.SquaredDifference, ops.NotEqual, ops.AddN, ops.Mean, ops.Sum,
        ops.Cumsum, ops.SegmentSum, ops.Range, ops.Linear, ops.Convolution3D, ops.BatchMatMul,
        ops.AveragePool2D, ops.L2Pool2D, ops.ResizeBilinear,
    ]),
    (_plain(DType.INT16), [ops.Abs, ops.Add, ops.Mul, ops.Comparison]),
    (_plain(DType.INT8, DType.INT16), [ops.Neg, ops.FloorDiv, ops.FloorMod]),
    (_plain(DType.UINT8, DType.INT16), [ops.ReverseSequence]),
    (_plain(DType.INT8, DType.UINT8), [
        ops.ArgExtreme, ops.DepthToSpace, ops.SpaceToDepth, ops.ScatterNd, ops.OneHot,
    ]),
]
# fmt: on

KERNELS = Kernel.narrowed(_with_other_types(_ROWS), [*_WITHOUT_SCALES, *FAULTS])
