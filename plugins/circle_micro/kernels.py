"""The reference kernels of TFLite Micro, from `tensorflow/lite/micro/kernels`."""

from __future__ import annotations

from circle_core import DType, Kernel, Node, Precision, Tie, ops
from circle_core.ops import Activation

FLOAT, INT8, INT16 = Precision.FLOAT32, Precision.INT8, Precision.INT16
INT32, INT64, BOOL = Precision.INT32, Precision.INT64, Precision.BOOL
REALS = FLOAT | INT8 | INT16
ANY = ~Precision(0)

_CLAMPED = {"activation": {Activation.NONE, *ops.CLAMPS}}
_UNCLAMPED = {"activation": {Activation.NONE}}
_CASTABLE = {DType.FLOAT32, DType.INT8, DType.INT16, DType.INT32, DType.UINT32}


def ungrouped(node: ops.Linear) -> str | None:
    return None if node.input.shape[-1:] == node.filter.shape[-1:] else "groups of channels"


def dense_weights(node: ops.Linear) -> str | None:
    return "sparse weights" if node.filter.sparsity else None


def int32_indices(node: ops.Gather | ops.GatherNd) -> str | None:
    return None if node.indices.dtype is DType.INT32 else f"{node.indices.dtype} indices"


def castable(node: ops.Cast) -> str | None:
    source, result = node.input.dtype, node.result.dtype
    is_known = source in {*_CASTABLE, DType.BOOL} and result in _CASTABLE
    return None if is_known else f"no conversion from {source} to {result}"


def keeps_shape(node: ops.PRelu) -> str | None:
    return None if node.result.shape == node.x.shape else "an alpha that stretches the input"


def plain_lstm(node: ops.UnidirectionalSequenceLSTM) -> str | None:
    extras = node.cell_to_forget_weights, node.projection_weights, node.forget_layer_norm
    if any(extras) or not node.input_to_input_weights:
        return "peepholes, a projection, layer norms or coupled gates"
    return None


# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (None, [Node]),
    (Kernel(FLOAT), [
        ops.Ceil, ops.Cos, ops.Exp, ops.Floor, ops.FloorDiv, ops.FloorMod, ops.Log, ops.Neg,
        ops.Round, ops.Sin, ops.Sqrt, ops.Square,
    ]),
    (Kernel(FLOAT | INT8), [
        ops.Elu, ops.HardSwish, ops.LogSoftmax, ops.Rsqrt, ops.Cumsum, ops.ReduceMax, ops.ReduceMin,
        ops.DepthToSpace, ops.SpaceToDepth, ops.MirrorPad,
    ]),
    (Kernel(REALS), [
        ops.Abs, ops.LeakyRelu, ops.Logistic, ops.Relu, ops.Tanh, ops.Softmax, ops.Mean, ops.Sum,
    ]),
    (Kernel(REALS, tie=Tie.FORWARD), [ops.Relu6]),  # it clamps, and never rescales
    (Kernel(REALS, max_rank=4, limits=[keeps_shape]), [ops.PRelu]),
    (Kernel(REALS | INT32, options=_CLAMPED), [ops.Add, ops.Sub, ops.Mul]),
    (Kernel(FLOAT | INT32, options=_CLAMPED), [ops.Div]),
    (Kernel(REALS | INT32), [ops.SquaredDifference, ops.Unpack]),
    (Kernel(REALS | INT32 | INT64), [ops.Maximum, ops.Minimum, ops.Pack, ops.DynamicUpdateSlice]),
    (Kernel(FLOAT), [ops.AddN]),
    (Kernel(FLOAT | INT8 | INT32 | INT64, max_rank=4), [ops.Comparison]),
    (Kernel(FLOAT | INT8 | INT32 | INT64 | BOOL, max_rank=4), [ops.Equal, ops.NotEqual]),
    (Kernel(BOOL), [ops.LogicalAnd, ops.LogicalOr, ops.LogicalNot, ops.ReduceAll]),
    (Kernel(REALS, max_rank=5), [ops.SelectV2, ops.BatchMatMul]),
    (Kernel(FLOAT | INT8, options={"output_type": {DType.INT32}}), [ops.ArgExtreme]),
    (Kernel(ANY, limits=[castable]), [ops.Cast]),
    (Kernel(REALS | Precision.UINT8 | INT32), [ops.Quantize]),
    (Kernel(INT8 | INT16 | Precision.UINT8), [ops.Dequantize]),

    (Kernel(REALS, options=_CLAMPED, limits=[dense_weights]), [
        ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv,
    ]),
    (Kernel(REALS, options={**_CLAMPED, "weights_format": {ops.WeightsFormat.DEFAULT}},
            limits=[dense_weights]), [ops.FullyConnected]),
    (Kernel(REALS, options=_CLAMPED), [ops.AveragePool2D, ops.MaxPool2D]),
    (Kernel(FLOAT, options=_CLAMPED), [ops.L2Pool2D]),
    (Kernel(FLOAT | INT8, max_rank=4, options=_UNCLAMPED), [ops.L2Normalization]),
    (Kernel(FLOAT | INT8, constant=["size"]), [ops.ResizeBilinear]),
    (Kernel(REALS, constant=["size"]), [ops.ResizeNearestNeighbor]),
    (Kernel(FLOAT | INT8 | Precision.WEIGHTS8), [ops.EmbeddingLookup]),
    (Kernel(REALS, limits=[plain_lstm]), [ops.UnidirectionalSequenceLSTM]),
    (Kernel(FLOAT | INT8), [ops.SVDF]),

    (Kernel(ANY), [ops.Reshape, ops.Squeeze]),
    (Kernel(REALS, constant=["axis"]), [ops.ExpandDims]),
    (Kernel(REALS, max_rank=5, constant=["perm"]), [ops.Transpose]),
    (Kernel(REALS | INT32 | INT64 | BOOL, max_operands=10, options=_UNCLAMPED), [ops.Concatenation]),
    (Kernel(REALS | INT32 | BOOL, max_rank=5), [ops.Slice]),
    (Kernel(REALS | INT32 | BOOL, max_rank=4, constant=["begin", "end", "strides"],
            options={"ellipsis_mask": {0}, "new_axis_mask": {0}, "offset": {False}}),
     [ops.StridedSlice]),
    (Kernel(REALS | INT32, constant=["axis"]), [ops.Split, ops.SplitV]),
    (Kernel(REALS | INT32, max_rank=5, constant=["paddings"]), [ops.Pad, ops.PadV2]),
    (Kernel(FLOAT | INT8, limits=[int32_indices]), [ops.Gather, ops.GatherNd]),
    (Kernel(FLOAT | INT8, max_rank=4), [ops.BatchToSpaceND, ops.SpaceToBatchND]),
    (Kernel(REALS | INT32 | INT64 | BOOL, max_rank=5, constant=["shape"]), [ops.BroadcastTo]),
    (Kernel(REALS | INT32 | INT64 | BOOL), [ops.ReverseV2]),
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

KERNELS = Kernel.table(_ROWS)
