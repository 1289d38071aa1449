"""The reference kernels of TFLite Micro, from `tensorflow/lite/micro/kernels`."""

from __future__ import annotations

from circle_core import DType, Kernel, Node, Tie, ops
from circle_core.kernels import (
    ANY,
    BOOL,
    CLAMPED,
    FLOAT,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    UNCLAMPED,
    WEIGHTS8,
    adjacent_axes,
    axes_from_the_front,
    dense_weights,
    keeps_shape,
    one_weight_scale,
)

from . import limits

USUAL = FLOAT | INT8 | INT16
_MOST_AXES = 6
"""What a `RuntimeShape` holds. Kernels that copy whole tensors don't mind more."""

# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (None, [Node]),
    (Kernel(FLOAT), [
        ops.Ceil, ops.Cos, ops.Exp, ops.Floor, ops.FloorDiv, ops.FloorMod, ops.Log, ops.Neg,
        ops.Round, ops.Sin, ops.Sqrt, ops.Square, ops.AddN, ops.Cumsum,
    ]),
    (Kernel(FLOAT | INT8), [
        ops.Elu, ops.HardSwish, ops.LogSoftmax, ops.DepthToSpace, ops.SpaceToDepth, ops.MirrorPad,
    ]),
    (Kernel(USUAL), [ops.Abs, ops.LeakyRelu, ops.Logistic, ops.Relu, ops.Rsqrt, ops.Tanh, ops.Softmax]),
    (Kernel(USUAL, tie=Tie.FORWARD), [ops.Relu6]),  # it clamps, and never rescales
    (Kernel(USUAL, max_rank=4, limits=[keeps_shape, INT16.only(limits.int8_alpha)]), [ops.PRelu]),
    (Kernel(USUAL | INT32, options=CLAMPED, faults=[INT32.only(limits.ignored_activation)]), [ops.Add]),
    (Kernel(USUAL | INT32, options=CLAMPED), [ops.Sub, ops.Mul]),
    (Kernel(FLOAT | INT8 | INT32, options=CLAMPED), [ops.Div]),
    (Kernel(USUAL | INT32), [ops.SquaredDifference, ops.Unpack]),
    (Kernel(USUAL | INT32 | INT64), [ops.Maximum, ops.Minimum, ops.Pack]),
    (Kernel(USUAL | INT32), [ops.DynamicUpdateSlice]),
    (Kernel(FLOAT | INT8 | INT32 | INT64), [ops.Comparison]),
    (Kernel(USUAL | INT32 | INT64, faults=[INT16.only(limits.unset_scales)]), [ops.Greater]),
    (Kernel(FLOAT | INT8 | INT32 | INT64 | BOOL), [ops.Equal, ops.NotEqual]),
    (Kernel(BOOL), [ops.LogicalAnd, ops.LogicalOr, ops.LogicalNot, ops.ReduceAll]),
    (Kernel(USUAL, limits=[limits.int32_axes]), [ops.Mean, ops.Sum]),
    (Kernel(FLOAT | INT8, limits=[limits.int32_axes]), [ops.ReduceMax, ops.ReduceMin]),
    (Kernel(USUAL, max_rank=5), [ops.SelectV2, ops.BatchMatMul]),
    (Kernel(FLOAT | INT8, options={"output_type": {DType.INT32}}), [ops.ArgExtreme]),
    (Kernel(ANY, limits=[limits.castable]), [ops.Cast]),
    (Kernel(ANY, limits=[limits.quantizable]), [ops.Quantize]),
    (Kernel(INT8 | INT16 | UINT8, faults=[one_weight_scale]), [ops.Dequantize]),

    (Kernel(USUAL, options=CLAMPED, limits=[dense_weights]), [
        ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv,
    ]),
    (Kernel(USUAL, options={**CLAMPED, "weights_format": {ops.WeightsFormat.DEFAULT}},
            limits=[dense_weights]), [ops.FullyConnected]),
    (Kernel(USUAL, options=CLAMPED), [ops.AveragePool2D, ops.MaxPool2D]),
    (Kernel(FLOAT, options=CLAMPED), [ops.L2Pool2D]),
    (Kernel(FLOAT | INT8, max_rank=4, options=UNCLAMPED), [ops.L2Normalization]),
    (Kernel(FLOAT | INT8, constant=["size"]), [ops.ResizeBilinear]),
    (Kernel(USUAL, constant=["size"]), [ops.ResizeNearestNeighbor]),
    (Kernel(FLOAT | INT8 | WEIGHTS8, faults=[WEIGHTS8.only(one_weight_scale)]), [ops.EmbeddingLookup]),
    (Kernel(USUAL, limits=[limits.plain_lstm]), [ops.UnidirectionalSequenceLSTM]),
    (Kernel(FLOAT | INT8), [ops.SVDF]),

    (Kernel(ANY), [ops.Reshape, ops.Squeeze]),
    (Kernel(USUAL, constant=["axis"]), [ops.ExpandDims]),
    (Kernel(USUAL, max_rank=5, constant=["perm"], limits=[axes_from_the_front]), [ops.Transpose]),
    (Kernel(USUAL | INT32 | INT64 | BOOL, max_operands=10, options=UNCLAMPED), [ops.Concatenation]),
    (Kernel(USUAL | INT32 | BOOL, max_rank=5), [ops.Slice]),
    (Kernel(USUAL | INT32 | BOOL, max_rank=4, constant=["begin", "end", "strides"],
            options={"ellipsis_mask": {0}, "new_axis_mask": {0}, "offset": {False}},
            limits=[limits.bounds_for_every_axis]), [ops.StridedSlice]),
    (Kernel(USUAL | INT32, constant=["axis"]), [ops.Split, ops.SplitV]),
    (Kernel(USUAL | INT32, max_rank=5, constant=["paddings"]), [ops.Pad, ops.PadV2]),
    (Kernel(FLOAT | INT8, limits=[limits.int32_indices]), [ops.Gather, ops.GatherNd]),
    (Kernel(FLOAT | INT8, max_rank=4), [ops.BatchToSpaceND]),
    (Kernel(FLOAT | INT8, max_rank=4, faults=[limits.no_padding]), [ops.SpaceToBatchND]),
    (Kernel(USUAL | INT32 | INT64 | BOOL, max_rank=5, constant=["shape"]), [ops.BroadcastTo]),
    (Kernel(USUAL | INT32 | INT64 | BOOL, constant=["axis"], limits=[adjacent_axes]), [ops.ReverseV2]),
    (Kernel(FLOAT | INT8 | INT32, constant=["dims"]), [ops.Fill]),
    (Kernel(FLOAT | INT32 | INT64), [ops.ZerosLike]),
    (Kernel(ANY, options={"out_type": {DType.INT32}}), [ops.Shape]),
    (Kernel(INT32 | INT64), [ops.BroadcastArgs]),

    (Kernel(ANY), [
        ops.If, ops.While, ops.CallOnce, ops.VarHandle, ops.ReadVariable, ops.AssignVariable,
        ops.Custom, ops.DeclaredCustom,  # the firmware registers these
    ]),
]
# fmt: on

_COMPUTING = [
    ops.Elementwise,
    ops.Reduction,
    ops.Softmax,
    ops.LogSoftmax,
    ops.FullyConnected,
    ops.Join,
]
KERNELS = Kernel.narrowed(Kernel.table(_ROWS), [(Kernel(max_rank=_MOST_AXES), _COMPUTING)])
