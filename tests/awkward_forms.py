"""Forms of operators at the edges of what the kernels of small runtimes take."""

import numpy as np

from circle_core import DType, Precision, ops
from circle_core.testing import randn
from kernel_examples import BOTH, FORMS, IDS, MATRIX, PADDINGS, POSITIVE, X, Y, example, form

X5, X6, CUBE = randn(2, 2, 3, 2, 2), randn(2, 1, 2, 3, 2, 2), randn(2, 3, 4)
IMAGE, BATCH, ROW = randn(1, 9, 9, 4), randn(2, 4, 4, 4), randn(4, seed=2)
SQUARE_3, BIAS = randn(4, 3, 3, 4), randn(4, seed=3)
EDGE_OF_5 = [[0, 0], [1, 0], [0, 1], [0, 0], [1, 1]]
BINARY = [ops.Add, ops.Sub, ops.Mul, ops.Maximum, ops.SquaredDifference]
REDUCTIONS = [ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin]
RESIZES = [ops.ResizeBilinear, ops.ResizeNearestNeighbor]
POOLS = [ops.AveragePool2D, ops.MaxPool2D]
DOUBLE = {"stride_h": 2, "stride_w": 2}
SPREAD = np.arange(24, dtype=np.float32).reshape(2, 3, 4) * 7 % 24 / 4

# fmt: off
_ROWS = [
    ("row", [*BINARY, ops.Div], form(X, POSITIVE[0, 0, 0])),
    ("row first", [*BINARY, ops.Div], form(ROW, POSITIVE, computed=(1,))),
    ("scalar", [*BINARY, ops.Div], form(X, np.float32(0.5))),
    ("both stretch", BINARY, form(X[:, :1], Y[:, :, :1], computed=BOTH)),
    ("rank 5", [*BINARY, ops.PRelu], form(X5, randn(3, 1, 2))),
    ("rank 5 alike", BINARY, form(X5, randn(*X5.shape, seed=1), computed=BOTH)),
    ("rank 6", BINARY, form(X6, randn(2, 1, 1, 3, 1, 2))),
    ("rank 5", [ops.Less], form(X5.round(), randn(3, 1, 2).round())),
    ("relu", [ops.Add, ops.Sub, ops.Mul, ops.Div], form(X, POSITIVE, computed=BOTH, activation="RELU")),
    ("unit clamp", [ops.Add, ops.Mul], form(X, Y, computed=BOTH, activation="RELU_N1_TO_1")),
    ("tanh", [ops.Add], form(X, Y, computed=BOTH, activation="TANH")),
    ("cube", [ops.Pow], form(POSITIVE, np.float32(3))),
    ("root", [ops.Pow], form(POSITIVE, np.float32(-0.5))),
    ("rank 1", [ops.Softmax, ops.LogSoftmax, ops.L2Normalization], form(ROW)),
    ("rank 3", [ops.Softmax, ops.LogSoftmax, ops.L2Normalization, ops.Tanh], form(CUBE)),
    ("rank 5", [ops.Softmax, ops.LogSoftmax, ops.Logistic, ops.Relu, ops.Abs], form(X5)),
    ("beta", [ops.Softmax], form(X, beta=0.5)),
    ("negative slope", [ops.LeakyRelu], form(X, alpha=-0.5)),
    ("approximate", [ops.Gelu], form(X, approximate=True)),

    ("last axis", REDUCTIONS, form(X, [-1], keep_dims=True)),
    ("image", REDUCTIONS, form(X, [1, 2])),
    ("image kept", REDUCTIONS, form(BATCH + 1, [1, 2], keep_dims=True)),
    ("batch", REDUCTIONS, form(BATCH, [0])),
    ("apart", REDUCTIONS, form(BATCH, [1, 3], keep_dims=True)),
    ("all", REDUCTIONS, form(CUBE + 1, [0, 1, 2])),
    ("rank 3", REDUCTIONS, form(CUBE, [1])),
    ("rank 3 last", REDUCTIONS, form(CUBE, [2], keep_dims=True)),
    ("rank 2", REDUCTIONS, form(MATRIX, [1])),
    ("rank 5", REDUCTIONS, form(X5, [2])),
    ("inner axis", [ops.ArgMax], form(SPREAD, 1)),
    ("int64", [ops.ArgMax], form(SPREAD, 2, output_type=DType.INT64)),

    ("no bias", [ops.Conv2D], form(X, SQUARE_3)),
    ("small image", [ops.Conv2D], form(X[:, :2, :2], SQUARE_3[:, :2, :2], BIAS)),
    ("vector", [ops.FullyConnected], form(ROW, SQUARE_3[:, 0, 0], BIAS)),
    ("groups", [ops.Conv2D], form(X, randn(4, 3, 3, 2), BIAS)),
    ("dilated", [ops.Conv2D], form(IMAGE, SQUARE_3, BIAS, dilation_h=2, dilation_w=3)),
    ("uneven strides", [ops.Conv2D], form(IMAGE, SQUARE_3, BIAS, stride_h=2)),
    ("long strides", [ops.Conv2D], form(IMAGE, SQUARE_3, BIAS, stride_h=4, stride_w=4)),
    ("batch", [ops.Conv2D], form(BATCH, SQUARE_3, BIAS, activation="RELU6")),
    ("tanh", [ops.Conv2D], form(X, SQUARE_3 / 4, BIAS, activation="TANH")),
    ("no bias", [ops.DepthwiseConv2D], form(X, SQUARE_3[:1])),
    ("plain", [ops.DepthwiseConv2D], form(BATCH, SQUARE_3[:1], BIAS, activation="RELU")),
    ("dilated", [ops.DepthwiseConv2D], form(IMAGE, SQUARE_3[:1], BIAS, dilation_h=2, dilation_w=2)),
    ("uneven strides", [ops.DepthwiseConv2D], form(IMAGE, SQUARE_3[:1], BIAS, stride_w=2)),
    ("long strides", [ops.DepthwiseConv2D], form(IMAGE, SQUARE_3[:1], BIAS, stride_h=4, stride_w=4)),
    ("doubling", [ops.TransposeConv],
     form([1, 8, 8, 4], SQUARE_3, X, BIAS, computed=(2,), **DOUBLE, activation="RELU")),
    ("tripling", [ops.TransposeConv],
     form([1, 12, 12, 4], SQUARE_3, X, computed=(2,), stride_h=3, stride_w=3)),
    ("valid", [ops.TransposeConv],
     form([1, 9, 9, 4], SQUARE_3, X, computed=(2,), stride_h=2, stride_w=2, padding="VALID")),
    ("keep_num_dims", [ops.FullyConnected], form(CUBE, randn(5, 4), randn(5), keep_num_dims=True)),
    ("rank 3", [ops.FullyConnected], form(CUBE, randn(5, 4), randn(5))),
    ("flattening", [ops.FullyConnected], form(X, randn(5, 64), randn(5))),
    ("no bias", [ops.FullyConnected], form(MATRIX, randn(5, 8), None, activation="RELU")),
    ("computed filter", [ops.FullyConnected], form(MATRIX, randn(5, 8), None, computed=BOTH)),
    ("adj_x", [ops.BatchMatMul], form(CUBE, randn(2, 3, 5), computed=BOTH, adj_x=True)),
    ("adj_y", [ops.BatchMatMul], form(CUBE, randn(2, 5, 4), computed=BOTH, adj_y=True)),
    ("constant", [ops.BatchMatMul], form(CUBE, randn(2, 4, 5))),
    ("constant adj_y", [ops.BatchMatMul], form(CUBE, randn(2, 5, 4), adj_y=True)),
    ("constant first", [ops.BatchMatMul], form(CUBE, randn(2, 4, 5), computed=(1,))),
    ("one matrix", [ops.BatchMatMul], form(CUBE, randn(4, 5), computed=BOTH)),
    ("stretched", [ops.BatchMatMul], form(CUBE[:, None], randn(1, 3, 4, 5), computed=BOTH)),
    ("rank 2", [ops.BatchMatMul], form(MATRIX, randn(8, 3), computed=BOTH)),
    ("rank 5", [ops.BatchMatMul], form(X5, randn(*X5.shape, seed=1), computed=BOTH)),
    ("wide", POOLS, form(IMAGE + 1, filter_h=9, filter_w=9)),
    ("global", POOLS, form(IMAGE + 1, filter_h=9, filter_w=9, stride_h=9, stride_w=9, padding="VALID")),
    ("global same", POOLS, form(IMAGE + 1, filter_h=9, filter_w=9, stride_h=9, stride_w=9)),
    ("long strides", POOLS, form(IMAGE, filter_h=2, filter_w=2, stride_h=4, stride_w=4)),
    ("relu", POOLS, form(BATCH, filter_h=3, filter_w=2, stride_h=2, activation="RELU")),
    ("half pixel", RESIZES, form(X, [8, 8], half_pixel_centers=True)),
    ("half pixel fourfold", RESIZES, form(X, [16, 16], half_pixel_centers=True)),
    ("corners", RESIZES, form(X, [7, 7], align_corners=True)),
    ("threefold", RESIZES, form(X, [12, 12])),
    ("uneven", RESIZES, form(X, [8, 4])),
    ("shrinking", RESIZES, form(X, [3, 2])),

    ("twelve", [ops.Concatenation, ops.Pack],
     form(*(X + n / 8 for n in range(12)), computed=range(12), axis=1)),
    ("relu", [ops.Concatenation], form(X, Y, computed=BOTH, axis=-1, activation="RELU")),
    ("rank 5", [ops.Concatenation, ops.Pack], form(X5, -X5, computed=BOTH, axis=2)),
    ("last axis", [ops.Pack], form(CUBE, -CUBE, computed=BOTH, axis=-1)),
    ("rank 5", [ops.Transpose], form(X5, [0, 3, 1, 4, 2])),
    ("rank 6", [ops.Transpose], form(X6, [0, 1, 3, 2, 4, 5])),
    ("rank 3", [ops.Transpose], form(CUBE, [2, 0, 1])),
    ("negative", [ops.Transpose], form(CUBE, [-1, 0, 1])),
    ("rank 5", [ops.Slice], form(X5, [0, 1, 1, 0, 0], [2, 1, 2, 2, -1])),
    ("rank 6", [ops.Slice], form(X6, [0, 0, 1, 1, 0, 0], [2, 1, 1, 2, 2, 2])),
    ("rank 2", [ops.Slice], form(MATRIX, [1, 2], [-1, 3])),
    ("rank 5", [ops.StridedSlice], form(X5, [0, 0, 1, 0, 0], [2, 2, 3, 2, 2], [1] * 5)),
    ("strides", [ops.StridedSlice], form(X, [0, 0, 1, 0], [1, 4, 4, 4], [1, 2, 2, 1])),
    ("strided channels", [ops.StridedSlice], form(X, [0, 0, 0, 1], [1, 4, 4, 4], [1, 1, 1, 2])),
    ("backwards", [ops.StridedSlice], form(CUBE, [0, 0, 0], [0, 0, 0], [1, -1, 1], begin_mask=7, end_mask=7)),
    ("shrinking", [ops.StridedSlice], form(CUBE, [0, -1, 0], [2, 0, 4], [1, 1, 1], shrink_axis_mask=2)),
    ("short", [ops.StridedSlice], form(CUBE, [1], [2], [1])),
    ("ellipsis", [ops.StridedSlice], form(CUBE, [0, 1], [0, 3], [1, 1], ellipsis_mask=1)),
    ("new axis", [ops.StridedSlice], form(CUBE, [0, 0, 1], [2, 0, 3], [1, 1, 1], new_axis_mask=2)),
    ("offset", [ops.StridedSlice], form(CUBE, [0, 1, 1], [2, 2, 2], [1, 1, 1], offset=True)),
    ("rest", [ops.SplitV], form(CUBE, [1, -1], -1, num_splits=2)),
    ("negative", [ops.Split], form(-1, CUBE, computed=(1,), num_splits=2)),
    ("negative", [ops.Unpack], form(CUBE, num=4, axis=-1)),
    ("negative", [ops.ExpandDims], form(CUBE, -1)),
    ("all", [ops.Squeeze], form(X6)),
    ("rank 5", [ops.Pad, ops.MirrorPad], form(X5, EDGE_OF_5)),
    ("rank 3", [ops.Pad, ops.MirrorPad], form(CUBE, EDGE_OF_5[2:])),
    ("rank 2", [ops.Pad], form(MATRIX, EDGE_OF_5[3:])),
    ("rank 1", [ops.Pad], form(ROW, [[1, 2]])),
    ("every axis", [ops.Pad], form(X, EDGE_OF_5[1:3] * 2)),
    ("int64", [ops.Pad], form(X, np.int64(PADDINGS))),
    ("symmetric", [ops.MirrorPad], form(X, PADDINGS, mode="SYMMETRIC")),
    ("last axis", [ops.Gather], form(CUBE, IDS, axis=-1)),
    ("one index", [ops.Gather], form(CUBE, 1, axis=1)),
    ("int64", [ops.Gather], form(MATRIX, np.int64(IDS))),
    ("computed", [ops.Gather], form(MATRIX, IDS[None], computed=(1,))),
    ("batch_dims", [ops.Gather], form(CUBE, [[0, 2], [1, 1]], axis=1, batch_dims=1)),
    ("many", [ops.Tile], form(CUBE, [2, 1, 12])),
    ("rank 3", [ops.BroadcastTo], form(ROW, [2, 3, 4])),
    ("two axes", [ops.ReverseV2], form(X, [1, 2])),
    ("axes apart", [ops.ReverseV2], form(X, [1, 3])),
    ("channels", [ops.ReverseV2], form(X, [-1])),
    ("rank 3", [ops.SpaceToBatchND], form(CUBE, [2], [[1, 0]])),
    ("crops", [ops.BatchToSpaceND], form(X.reshape(4, 2, 2, 4), [2, 2], [[1, 0], [0, 1]])),
    ("rows", [ops.Select], form(np.array([True, False]), CUBE, -CUBE, computed=(0, 1, 2))),
    ("stretched", [ops.SelectV2], form(ROW > 0, CUBE, np.float32(1), computed=BOTH)),
    ("exclusive", [ops.Cumsum], form(CUBE, -1, exclusive=True, reverse=True)),
    ("rank 3", [ops.RmsNorm], form(CUBE, ROW, epsilon=0.1)),
    ("rank 4", [ops.RmsNorm], form(X, ROW, epsilon=0.1)),
    ("rank 2", [ops.RmsNorm], form(CUBE[0], ROW, epsilon=0.1)),
    ("one gamma", [ops.RmsNorm], form(CUBE, np.float32([2]), epsilon=0.1)),
    ("image", [ops.InstanceNorm], form(X, ROW, BIAS, epsilon=0.1)),
    ("one row", [ops.RoPE], form(X, Y[:, :1, :1], Y[:, 1:2, :1])),
    ("many rows", [ops.RoPE], form(X, Y[:, :1], Y[:, 1:2])),
    ("neighbours", [ops.RoPE], form(X, Y[:, :1, :1], Y[:, 1:2, :1], mode="GPT_J")),
]
# fmt: on

ALL_FORMS = {operator.__name__: (operator, given) for operator, given in FORMS.items()} | {
    f"{operator.__name__}, {title}": (operator, given)
    for title, operators, given in _ROWS
    for operator in operators
}


def cases(precision, wanted=lambda operator: True):
    """By title, a fresh example of each form. Relu6 has the tied parameters that TFLite Micro needs."""
    for title, (operator, given) in ALL_FORMS.items():
        # Under numpy 1, arithmetic on a scalar constant changes its type.
        is_plain = precision not in (Precision.INT32, Precision.INT64) or "scalar" not in title
        if not (is_plain and wanted(operator)):
            continue
        if case := example(operator, precision, given, tied=operator is ops.Relu6):
            yield title, case
