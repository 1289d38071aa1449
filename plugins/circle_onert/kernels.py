"""The kernels of onert 0.1.0, from its loader, its validators and `runtime/onert/backend/cpu`."""

from __future__ import annotations

from circle_core import Kernel, Node, ops
from circle_core.kernels import (
    BOOL,
    BYTES,
    CLAMPED,
    FLOAT,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    UINT8,
    UNCLAMPED,
    WEIGHTS8,
    axes_from_the_front,
    dense_weights,
    has_bias,
    one_axis,
    one_weight_scale,
)

from . import limits

COMMON = FLOAT | BYTES | INTEGERS | BOOL

_CONVOLUTION = has_bias, dense_weights

# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (None, [Node]),
    (Kernel(FLOAT), [
        ops.Abs, ops.Cos, ops.Elu, ops.Exp, ops.Floor, ops.Gelu, ops.LeakyRelu, ops.Log, ops.Relu,
        ops.Relu6, ops.Round, ops.Rsqrt, ops.Sin, ops.Sqrt, ops.Square, ops.Tile,
    ]),
    (Kernel(FLOAT | INT32), [ops.AddN, ops.ZerosLike, ops.Pack, ops.Unpack, ops.BroadcastTo]),
    (Kernel(FLOAT | INTEGERS), [ops.Neg, ops.Fill, ops.OneHot, ops.Range]),
    (Kernel(FLOAT | UINT8), [ops.Logistic, ops.Tanh, ops.SpaceToDepth]),
    (Kernel(FLOAT | BYTES), [ops.Softmax]),
    (Kernel(FLOAT), [ops.LogSoftmax]),
    (Kernel(FLOAT | UINT8, options=UNCLAMPED, faults=[UINT8.only(limits.unit_grid)]),
     [ops.L2Normalization]),
    (Kernel(FLOAT, limits=[limits.rank_of_a_sequence]), [ops.RmsNorm]),
    (Kernel(FLOAT, options={"mode": {ops.RoPEMode.GPT_NEOX}}, limits=[limits.rank_of_an_image],
            faults=[limits.one_row_tables]), [ops.RoPE]),

    (Kernel(FLOAT | BYTES | INTEGERS, options=CLAMPED), [ops.Add, ops.Sub, ops.Mul]),
    (Kernel(FLOAT, options=CLAMPED), [ops.Div]),
    (Kernel(FLOAT | UINT8, faults=[limits.four_axes]), [ops.Maximum]),
    (Kernel(FLOAT | UINT8 | INT32, faults=[limits.four_axes]), [ops.Minimum]),
    (Kernel(COMMON & ~INT8, faults=[limits.four_axes]), [ops.Comparison]),
    (Kernel(FLOAT, max_rank=4), [ops.SquaredDifference, ops.Pow, ops.SelectV2]),
    (Kernel(FLOAT, max_rank=4, limits=[limits.no_broadcast]), [ops.Select]),
    (Kernel(FLOAT | INT32, max_rank=4), [ops.FloorDiv]),
    (Kernel(FLOAT | INT64, max_rank=4), [ops.FloorMod]),
    (Kernel(BOOL, max_rank=4), [ops.LogicalAnd, ops.LogicalOr, ops.LogicalNot]),
    (Kernel(COMMON, faults=[limits.plain_numbers]), [ops.Cast]),
    (Kernel(FLOAT | BYTES, limits=[limits.changes_type], faults=[FLOAT.only(limits.to_uint8)]),
     [ops.Quantize]),
    (Kernel(BYTES, faults=[one_weight_scale]), [ops.Dequantize]),

    (Kernel(FLOAT | UINT8, max_rank=4, limits=[limits.usual_axes_of_an_image]), [ops.Mean]),
    (Kernel(FLOAT | INT32, max_rank=4, limits=[limits.usual_axes_of_an_image]), [
        ops.Sum, ops.ReduceMax, ops.ReduceProd,
    ]),
    (Kernel(BOOL, max_rank=4, limits=[limits.usual_axes_of_an_image]), [ops.ReduceAny, ops.ReduceAll]),
    (Kernel(FLOAT | UINT8 | INT32), [ops.ArgExtreme]),

    (Kernel(FLOAT | BYTES | WEIGHTS8, options=CLAMPED, limits=_CONVOLUTION,
            faults=[limits.one_group, FLOAT.only(limits.one_window), WEIGHTS8.only(limits.one_image)]),
     [ops.Conv2D]),
    (Kernel(FLOAT | BYTES | WEIGHTS8, options=CLAMPED, limits=_CONVOLUTION,
            faults=[WEIGHTS8.only(limits.one_image)]), [ops.DepthwiseConv2D]),
    (Kernel(FLOAT | UINT8 | WEIGHTS8, options=CLAMPED, limits=[limits.several_axes, limits.rows_last],
            faults=[limits.matrix_result, one_weight_scale]), [ops.FullyConnected]),
    (Kernel(FLOAT, max_rank=4, limits=[limits.computed_first]), [ops.BatchMatMul]),
    (Kernel(FLOAT | BYTES, options=CLAMPED), [ops.AveragePool2D]),
    (Kernel(FLOAT | UINT8, options=CLAMPED), [ops.MaxPool2D]),
    (Kernel(FLOAT | UINT8), [ops.ResizeBilinear]),
    (Kernel(FLOAT), [ops.UnidirectionalSequenceLSTM]),

    (Kernel(COMMON), [ops.View, ops.Shape, ops.Rank]),
    (Kernel(FLOAT | UINT8 | INT32, limits=[axes_from_the_front]), [ops.Transpose]),
    (Kernel(FLOAT | BYTES | INTEGERS, options=UNCLAMPED), [ops.Concatenation]),
    (Kernel(FLOAT | UINT8, faults=[limits.four_axes]), [ops.Slice]),
    (Kernel(FLOAT | INTEGERS, max_rank=5, faults=[limits.plain_bounds]), [ops.StridedSlice]),
    (Kernel(FLOAT | UINT8 | INTEGERS), [ops.Split]),  # SplitV's kernel writes no results
    (Kernel(FLOAT | BYTES, max_rank=4), [ops.Pad, ops.PadV2]),
    (Kernel(FLOAT | UINT8 | INT32, max_rank=4, options={"batch_dims": {0}}), [ops.Gather]),
    (Kernel(FLOAT, limits=[one_axis]), [ops.ReverseV2]),
    (Kernel(FLOAT | BYTES | INTEGERS), [ops.DepthToSpace]),
    (Kernel(FLOAT | UINT8, limits=[limits.rank_of_an_image]), [ops.SpaceToBatchND, ops.BatchToSpaceND]),

    (Kernel(), [ops.If, ops.While, ops.Custom, ops.DeclaredCustom]),
]
# fmt: on

KERNELS = Kernel.table(_ROWS)
