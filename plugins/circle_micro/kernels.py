"""The reference kernels of TFLite Micro, from `tensorflow/lite/micro/kernels`."""

from __future__ import annotations

from circle_core import DType, Kernel, Node, Precision, Tie, ops
from circle_core.ops import Activation

from . import limits

FLOAT, INT8, INT16 = Precision.FLOAT32, Precision.INT8, Precision.INT16
INT32, INT64, BOOL = Precision.INT32, Precision.INT64, Precision.BOOL
WEIGHTS8 = Precision.WEIGHTS8
REALS = FLOAT | INT8 | INT16
ANY = ~Precision(0)

_CLAMPED = {"activation": {Activation.NONE, *ops.CLAMPS}}
_UNCLAMPED = {"activation": {Activation.NONE}}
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
    (Kernel(REALS), [ops.Abs, ops.LeakyRelu, ops.Logistic, ops.Relu, ops.Rsqrt, ops.Tanh, ops.Softmax]),
    (Kernel(REALS, tie=Tie.FORWARD), [ops.Relu6]),  # it clamps, and never rescales
    (Kernel(REALS, max_rank=4, limits=[limits.keeps_shape, INT16.only(limits.int8_alpha)]), [ops.PRelu]),
    (Kernel(REALS | INT32, options=_CLAMPED, faults=[INT32.only(limits.ignored_activation)]), [ops.Add]),
    (Kernel(REALS | INT32, options=_CLAMPED), [ops.Sub, ops.Mul]),
    (Kernel(FLOAT | INT8 | INT32, options=_CLAMPED), [ops.Div]),
    (Kernel(REALS | INT32), [ops.SquaredDifference, ops.Unpack]),
    (Kernel(REALS | INT32 | INT64), [ops.Maximum, ops.Minimum, ops.Pack]),
    (Kernel(REALS | INT32), [ops.DynamicUpdateSlice]),
    (Kernel(FLOAT | INT8 | INT32 | INT64), [ops.Comparison]),
    (Kernel(REALS | INT32 | INT64, faults=[INT16.only(limits.unset_scales)]), [ops.Greater]),
    (Kernel(FLOAT | INT8 | INT32 | INT64 | BOOL), [ops.Equal, ops.NotEqual]),
    (Kernel(BOOL), [ops.LogicalAnd, ops.LogicalOr, ops.LogicalNot, ops.ReduceAll]),
    (Kernel(REALS, limits=[limits.int32_axes]), [ops.Mean, ops.Sum]),
    (Kernel(FLOAT | INT8, limits=[limits.int32_axes]), [ops.ReduceMax, ops.ReduceMin]),
    (Kernel(REALS, max_rank=5), [ops.SelectV2, ops.BatchMatMul]),
    (Kernel(FLOAT | INT8, options={"output_type": {DType.INT32}}), [ops.ArgExtreme]),
    (Kernel(ANY, limits=[limits.castable]), [ops.Cast]),
    (Kernel(ANY, limits=[limits.quantizable]), [ops.Quantize]),
    (Kernel(INT8 | INT16 | Precision.UINT8, faults=[limits.per_tensor]), [ops.Dequantize]),

    (Kernel(REALS, options=_CLAMPED, limits=[limits.dense_weights]), [
        ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv,
    ]),
    (Kernel(REALS, options={**_CLAMPED, "weights_format": {ops.WeightsFormat.DEFAULT}},
            limits=[limits.dense_weights]), [ops.FullyConnected]),
    (Kernel(REALS, options=_CLAMPED), [ops.AveragePool2D, ops.MaxPool2D]),
    (Kernel(FLOAT, options=_CLAMPED), [ops.L2Pool2D]),
    (Kernel(FLOAT | INT8, max_rank=4, options=_UNCLAMPED), [ops.L2Normalization]),
    (Kernel(FLOAT | INT8, constant=["size"]), [ops.ResizeBilinear]),
    (Kernel(REALS, constant=["size"]), [ops.ResizeNearestNeighbor]),
    (Kernel(FLOAT | INT8 | WEIGHTS8, faults=[WEIGHTS8.only(limits.one_scale)]), [ops.EmbeddingLookup]),
    (Kernel(REALS, limits=[limits.plain_lstm]), [ops.UnidirectionalSequenceLSTM]),
    (Kernel(FLOAT | INT8), [ops.SVDF]),

    (Kernel(ANY), [ops.Reshape, ops.Squeeze]),
    (Kernel(REALS, constant=["axis"]), [ops.ExpandDims]),
    (Kernel(REALS, max_rank=5, constant=["perm"], limits=[limits.axes_from_the_front]), [ops.Transpose]),
    (Kernel(REALS | INT32 | INT64 | BOOL, max_operands=10, options=_UNCLAMPED), [ops.Concatenation]),
    (Kernel(REALS | INT32 | BOOL, max_rank=5), [ops.Slice]),
    (Kernel(REALS | INT32 | BOOL, max_rank=4, constant=["begin", "end", "strides"],
            options={"ellipsis_mask": {0}, "new_axis_mask": {0}, "offset": {False}},
            limits=[limits.bounds_for_every_axis]), [ops.StridedSlice]),
    (Kernel(REALS | INT32, constant=["axis"]), [ops.Split, ops.SplitV]),
    (Kernel(REALS | INT32, max_rank=5, constant=["paddings"]), [ops.Pad, ops.PadV2]),
    (Kernel(FLOAT | INT8, limits=[limits.int32_indices]), [ops.Gather, ops.GatherNd]),
    (Kernel(FLOAT | INT8, max_rank=4), [ops.BatchToSpaceND, ops.SpaceToBatchND]),
    (Kernel(REALS | INT32 | INT64 | BOOL, max_rank=5, constant=["shape"]), [ops.BroadcastTo]),
    (Kernel(REALS | INT32 | INT64 | BOOL, constant=["axis"], limits=[limits.adjacent_axes]), [ops.ReverseV2]),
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
