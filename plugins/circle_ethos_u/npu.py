"""What Vela places on an Ethos-U55 or U65."""

from __future__ import annotations

from circle_core import Kernel, Node, Precision, Target, ops
from circle_core.kernels import CLAMPED, INT8, INT16, UINT8

from . import limits

SIGNED = INT8 | INT16

_WEIGHTS = "filter", "bias"

# It also has Exp, Log, Gelu, Neg and Tile, which TFLite Micro couldn't run to check the values.
# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (None, [Node]),
    (Kernel(SIGNED), [
        ops.Abs, ops.LeakyRelu, ops.Logistic, ops.PRelu, ops.Relu, ops.Relu6, ops.Rsqrt, ops.Tanh,
        ops.Maximum, ops.Minimum, ops.SquaredDifference,
    ]),
    (Kernel(INT8), [ops.Elu, ops.HardSwish, ops.BatchMatMul]),
    (Kernel(SIGNED, options=CLAMPED), [ops.Add, ops.Sub, ops.Mul]),
    (Kernel(SIGNED, limits=[limits.few_rows]), [ops.Softmax]),
    (Kernel(SIGNED | UINT8), [ops.Quantize]),
    (Kernel(SIGNED, max_rank=4, constant=["axis"], limits=[limits.no_scalar, limits.mean_of_an_image]),
     [ops.Mean]),
    (Kernel(SIGNED, constant=["axis"], limits=[limits.no_scalar]),
     [ops.Sum, ops.ReduceMax, ops.ReduceMin]),
    (Kernel(SIGNED, constant=["axis"], limits=[limits.few_classes]), [ops.ArgMax]),

    (Kernel(SIGNED, constant=_WEIGHTS, options=CLAMPED, limits=[limits.short_or_plain_strides]),
     [ops.Conv2D]),
    (Kernel(SIGNED, constant=_WEIGHTS, options=CLAMPED, limits=[limits.short_strides]),
     [ops.DepthwiseConv2D]),
    (Kernel(SIGNED, constant=_WEIGHTS, options=CLAMPED, limits=[limits.same_or_double_size]),
     [ops.TransposeConv]),
    (Kernel(SIGNED, constant=_WEIGHTS, options=CLAMPED), [ops.FullyConnected]),
    (Kernel(SIGNED, options=CLAMPED, limits=[limits.small_window, limits.short_or_plain_strides]),
     [ops.AveragePool2D, ops.MaxPool2D]),
    (Kernel(SIGNED, limits=[limits.even_zoom]), [ops.ResizeBilinear, ops.ResizeNearestNeighbor]),
    (Kernel(INT8), [ops.UnidirectionalSequenceLSTM]),

    (Kernel(SIGNED), [ops.View, ops.Join, ops.Split, ops.SplitV, ops.Unpack]),
    (Kernel(SIGNED, constant=["paddings"]), [ops.Pad, ops.PadV2, ops.MirrorPad]),
    (Kernel(SIGNED, constant=["begin", "size"]), [ops.Slice]),
    (Kernel(SIGNED, constant=["begin", "end", "strides"], limits=[limits.strides_within_the_plane]),
     [ops.StridedSlice]),
    (Kernel(SIGNED, constant=["perm"], limits=[limits.few_planes]), [ops.Transpose]),
]
# fmt: on

NPU = Target("the NPU", kernels=Kernel.table(_ROWS), static_shapes=True)


def relative_time(node: Node) -> float:
    """The CPU takes 1. An Ethos-U55-128 does 128 int8 multiply-adds a cycle, or half as many in int16."""
    if not NPU.supports(node):
        return 1
    return 1 / 128 if Precision.of(node) is INT8 else 1 / 64
