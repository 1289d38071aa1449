"""What the rules infer is what LiteRT computes. The builder applies them to each new node."""

import numpy as np
import pytest

from circle_core import DType, Value, ops
from circle_core.testing import f32, i32, randn, random_inputs, tensor, trace
from litert import run_on_litert

VALID = ops.Padding.VALID
IMAGE = f32(2, 6, 4, 4)


def results(operator, *constants, **options):
    return lambda g, x: g.node(operator, x, *constants, **options).results


def state(*shape):
    return Value(DType.FLOAT32, shape, is_variable=True)


def lstm(g, x):
    weights = [*[randn(5, 4)] * 4, *[randn(5, 5)] * 4, *[None] * 3, *[randn(5)] * 4, None, None]
    return g.unidirectional_sequence_lstm(x, *weights, state(2, 5), state(2, 5))


def rnn_operands(units):
    return randn(units, 4), randn(units, units), randn(units), state(2, units)


def bidirectional_rnn(merge):
    operands = *rnn_operands(5), *rnn_operands(3), None, None, None
    return results(ops.BidirectionalSequenceRNN, *operands, merge_outputs=merge)


# The first axis of these may be dynamic.
BATCHED = {
    "broadcast": (lambda g, x: g.sub(x, randn(3, 1, 1, 1, 4)), IMAGE),
    "comparison": (lambda g, x: g.less(x, randn(4)), IMAGE),
    "select": (lambda g, x: g.select(g.less(x, 0), x, g.neg(x)), IMAGE),
    "conv": (
        results(ops.Conv2D, randn(5, 2, 2, 4), randn(5), padding=VALID, dilation_h=2, stride_w=2),
        IMAGE,
    ),
    "grouped conv": (results(ops.Conv2D, randn(6, 3, 3, 2), randn(6), stride_h=4), IMAGE),
    "depthwise": (results(ops.DepthwiseConv2D, randn(1, 3, 3, 8), randn(8)), IMAGE),
    "conv3d": (
        results(ops.Conv3D, randn(2, 3, 1, 2, 7), padding=VALID, stride_d=2),
        f32(2, 5, 4, 3, 2),
    ),
    "pool": (results(ops.MaxPool2D, filter_h=3, stride_h=2, padding=VALID), IMAGE),
    "flattening fc": (results(ops.FullyConnected, randn(5, 8)), IMAGE),
    "fc": (results(ops.FullyConnected, randn(5, 4), keep_num_dims=True), IMAGE),
    "matmul": (results(ops.BatchMatMul, randn(5, 3), adj_x=True, adj_y=True), f32(2, 3, 4)),
    "resize": (results(ops.ResizeBilinear, [3, 9]), IMAGE),
    "mean": (results(ops.Mean, [1, -3, 2]), IMAGE),
    "kept sum": (results(ops.Sum, [-1], keep_dims=True), IMAGE),
    "argmax": (results(ops.ArgMax, -2, output_type=DType.INT64), IMAGE),
    "reshape": (results(ops.Reshape, [-1, 8]), IMAGE),
    "expand": (results(ops.ExpandDims, -1), IMAGE),
    "squeeze": (results(ops.Squeeze, squeeze_dims=[-2]), f32(2, 1, 1, 3)),
    "transpose": (results(ops.Transpose, [3, 0, 2, 1]), IMAGE),
    "pad": (results(ops.MirrorPad, [[1, 0], [0, 2], [1, 1], [0, 0]]), IMAGE),
    "tile": (results(ops.Tile, [2, 1, 3, 1]), IMAGE),
    "concat": (lambda g, x: g.concatenation(x, x, axis=-3), IMAGE),
    "pack": (lambda g, x: g.pack(x, x, x, axis=-2), IMAGE),
    "unpack": (results(ops.Unpack, num=4, axis=2), IMAGE),
    "split": (lambda g, x: g.node(ops.Split, 1, x, num_splits=3).results, IMAGE),
    "split_v": (results(ops.SplitV, [1, -1, 2], 1, num_splits=3), IMAGE),
    "slice": (results(ops.Slice, [1, 2, 0, 0], [-1, 3, -1, 1]), IMAGE),
    "strided slice": (
        results(
            ops.StridedSlice, [0, -1, 1], [0, 0, 2], [1, -2, 1], end_mask=3, shrink_axis_mask=4
        ),
        IMAGE,
    ),
    "ellipsis": (
        results(
            ops.StridedSlice, [0, 0, 1], [0, 0, 3], [1, 1, 1], ellipsis_mask=1, new_axis_mask=2
        ),
        IMAGE,
    ),
    "gather": (results(ops.Gather, [[0, 1, 1]], axis=-2), IMAGE),
    "top_k": (results(ops.TopKV2, 3), IMAGE),
    "space to depth": (results(ops.SpaceToDepth, block_size=2), IMAGE),
    "depth to space": (results(ops.DepthToSpace, block_size=2), IMAGE),
    "space to batch": (results(ops.SpaceToBatchND, [2, 3], [[0, 0], [2, 0]]), IMAGE),
    "matrix diag": (results(ops.MatrixDiag), f32(2, 3)),
    "shape": (results(ops.Shape, out_type=DType.INT64), IMAGE),
    "rank": (results(ops.Rank), IMAGE),
    "one hot": (results(ops.OneHot, 5, 1.0, 0.0, axis=1), i32(2, 3)),
    "embedding": (results(ops.EmbeddingLookup, randn(7, 3)), i32(2)),
    "bucketize": (results(ops.Bucketize, boundaries=[0.0]), IMAGE),
    "narrowing bitcast": (results(ops.Bitcast, dtype=DType.UINT8), i32(2, 3)),
    "widening bitcast": (results(ops.Bitcast, dtype=DType.INT32), tensor(DType.UINT8, 2, 4)),
    "spectrum": (lambda g, x: g.complex_abs(g.rfft2d(x, [4, 8])), IMAGE),
}
STATIC = {
    "empty broadcast": (lambda g, x: g.add(x, randn(1, 3)), f32(0, 1)),
    "reduced scalar": (results(ops.Sum, [0]), f32()),
    "transpose conv": (
        lambda g, x: g.transpose_conv([2, 12, 8, 3], randn(3, 2, 2, 4), x, stride_h=2, stride_w=2),
        IMAGE,
    ),
    "batch to space": (results(ops.BatchToSpaceND, [2, 1], [[1, 2], [0, 1]]), IMAGE),
    "batched gather": (results(ops.Gather, [[0], [1]], axis=2, batch_dims=1), IMAGE),
    "gather_nd": (results(ops.GatherNd, [[[0, 1]], [[1, 1]], [[0, 0]]]), IMAGE),
    "broadcast_to": (results(ops.BroadcastTo, [3, 2, 5]), f32(2, 1)),
    "fill": (lambda g, x: g.fill([2, 3], x), f32()),
    "scatter": (lambda g, x: g.scatter_nd([[0], [3]], x, [5, 3]), f32(2, 3)),
    "sparse to dense": (lambda g, x: g.sparse_to_dense([0, 3], [5], x, 0.0), f32(2)),
    "segments": (results(ops.SegmentSum, [0, 0, 1]), f32(3, 4)),
    "unsorted segments": (results(ops.UnsortedSegmentMax, [[0, 3], [1, 1]], 5), f32(2, 2, 3)),
    "integer range": (lambda g, x: g.range(10, -1, -3), f32()),
    "float range": (lambda g, x: g.range(0.0, 0.3, 0.1), f32()),
    "broadcast args": (lambda g, x: g.broadcast_args([1, 2, 3], [3]), f32()),
    "suppression": (results(ops.NonMaxSuppressionV5, randn(6), 3, 0.5, 0.0, 0.0), f32(6, 4)),
    "lstm": (lstm, f32(2, 3, 4)),
    "rnn": (results(ops.RNN, *rnn_operands(5)), f32(2, 4)),
    "two directions": (bidirectional_rnn(False), f32(2, 3, 4)),
    "merged directions": (bidirectional_rnn(True), f32(2, 3, 4)),
    "svdf": (results(ops.SVDF, randn(6, 4), randn(6, 5), None, state(2, 30), rank=2), f32(2, 4)),
}


@pytest.mark.parametrize("name", BATCHED | STATIC)
def test_static_shapes_and_types_are_those_of_the_runtime(name):
    graph = trace(*(BATCHED | STATIC)[name])
    assert all(value.has_rank for value in graph.outputs)
    computed = run_on_litert(graph.module, random_inputs(graph))
    assert [value.type for value in graph.outputs] == [
        (DType.of(array.dtype), array.shape) for array in computed
    ]


@pytest.mark.parametrize("name", BATCHED)
def test_a_dimension_is_unknown_just_if_it_depends_on_the_batch(name):
    build, given = BATCHED[name]
    graph = trace(build, tensor(given.dtype, None, *given.shape[1:]))
    two, three = (
        run_on_litert(graph.module, [np.zeros((batch, *given.shape[1:]), given.dtype.numpy)])
        for batch in (2, 3)
    )
    for value, one, other in zip(graph.outputs, two, three, strict=True):
        assert value.shape == tuple(
            a if a == b else None for a, b in zip(one.shape, other.shape, strict=True)
        )


@pytest.mark.parametrize(
    ("build", "given", "shape"),
    [
        (results(ops.Reshape, [0, -1]), f32(2, 3, 4), (2, 12)),
        (results(ops.Slice, [-1, 0], [1, 2]), f32(3, 4), (1, 2)),
        (results(ops.InstanceNorm, randn(4), randn(4)), IMAGE, (2, 6, 4, 4)),
        (
            results(ops.GRU, randn(12, 4), None, randn(12, 2), None, randn(1, 4)),
            f32(3, 1, 2),
            (1, 1, 4),
        ),
        (
            results(ops.BCQFullyConnected, randn(7), [[0]] * 7, None, [[1, 3], [2, 2]]),
            f32(32, 6),
            (5, 6),
        ),
        (
            lambda g, x: g.bcq_gather(randn(5), [[0]] * 5, x, [[1, 5]], input_hidden_size=20),
            i32(2, 3),
            (2, 3, 20),
        ),
    ],
)
def test_what_only_circle_has(build, given, shape):
    assert trace(build, given).outputs[0].type == f32(*shape)
