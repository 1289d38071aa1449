"""Where the kernels of TensorFlow Lite 2.14 differ from LiteRT's."""

from __future__ import annotations

from circle_core import Kernel, Node, ops
from circle_core.kernels import (
    BOOL,
    HALF,
    INT8,
    INT16,
    INT32,
    INT64,
    INTEGERS,
    UINT8,
    WEIGHTS4,
    WEIGHTS8,
    one_axis,
    one_weight_scale,
)

from . import limits
from .kernels import KERNELS as TODAY


def rows_of_channels(node: ops.FullyConnected) -> str | None:
    is_at_risk = limits.is_per_channel(node.filter) and node.result.rank != 2
    return "a scale for each channel, with a result that is no matrix" if is_at_risk else None


def four_axes(node: Node) -> str | None:
    return "a rank above 4" if node.result.rank > 4 else None


# fmt: off
_NARROWER: list[tuple[Kernel, list[type[Node]]]] = [
    (Kernel(~(INT8 | INT16)), [ops.Log, ops.Sqrt, ops.Div]),
    (Kernel(~INT16), [
        ops.Gelu, ops.Rsqrt, ops.Sum, ops.Tile, ops.DynamicUpdateSlice, ops.EmbeddingLookup,
        ops.Equal, ops.NotEqual, ops.LessEqual, ops.Greater,
    ]),
    (Kernel(~UINT8), [ops.DynamicUpdateSlice, ops.Fill]),
    (Kernel(~WEIGHTS8), [ops.TransposeConv]),
    (Kernel(~INT32), [ops.Pow]),
    (Kernel(~INT64), [ops.Split]),
    (Kernel(~INTEGERS), [
        ops.ResizeNearestNeighbor, ops.EmbeddingLookup, ops.PadV2, ops.Fill, ops.OneHot,
    ]),
    (Kernel(~BOOL), [
        ops.ResizeNearestNeighbor, ops.EmbeddingLookup, ops.Pad, ops.PadV2, ops.MirrorPad,
        ops.GatherNd, ops.SpaceToBatchND, ops.BatchToSpaceND,
    ]),
    (Kernel(~(HALF | WEIGHTS4)), [
        ops.Linear, ops.EmbeddingLookup, ops.Elementwise, ops.Softmax, ops.MovesData, ops.Join,
        ops.PadV2, ops.Select, ops.DynamicUpdateSlice,
    ]),

    (Kernel(max_broadcast_rank=4), [
        ops.Mul, ops.SquaredDifference, ops.Comparison, ops.FloorDiv, ops.FloorMod, ops.PRelu,
        ops.Pow,
    ]),
    (Kernel(max_broadcast_rank=5), [ops.Sub, ops.Div, ops.Maximum, ops.Minimum, ops.SelectV2]),
    (Kernel(max_broadcast_rank=6), [ops.Add]),
    (Kernel(max_rank=4), [ops.L2Normalization]),
    (Kernel(max_rank=5), [ops.Slice, ops.StridedSlice]),
    (Kernel(max_rank=6), [ops.Transpose]),
    (Kernel(limits=[INT16.only(four_axes)]), [ops.Softmax]),
    (Kernel(faults=[one_axis]), [ops.ReverseV2]),
    (Kernel(faults=[WEIGHTS8.only(one_weight_scale)]), [ops.FullyConnected, ops.EmbeddingLookup]),
    (Kernel(faults=[INT16.only(rows_of_channels)]), [ops.FullyConnected]),
]
# fmt: on

KERNELS = Kernel.narrowed(TODAY, _NARROWER) | {
    ops.Dequantize: Kernel(),  # the one operator that reads float16
    ops.Stablehlo: None,
}
