"""Each kernel against LiteRT, or where LiteRT lacks the operator, against its spelling in others."""

import math

import numpy as np
import pytest
from flatbuffers import flexbuffers

from circle_core import (
    DType,
    Pipeline,
    QParam,
    QuantizationDetails,
    SparseLevel,
    Sparsity,
    Value,
    ops,
)
from circle_core.testing import f32, i32, quantized, randn, random_inputs, trace
from litert import run_on_litert

SHAPE = (2, 4, 6, 4)
UNARY = """abs neg sign floor ceil round exp square sin cos zeros_like relu relu6 relu_n1_to_1
    relu_0_to_1 elu logistic tanh hard_swish gelu softmax log_softmax l2_normalization shape rank
    matrix_diag""".split()  # noqa: SIM905
BINARY = """add sub mul div floor_div floor_mod maximum minimum squared_difference equal not_equal
    less less_equal greater greater_equal""".split()  # noqa: SIM905
PADS = [[0, 0], [1, 2], [2, 0], [0, 1]]


def flat(g, x):
    return g.reshape(x, [-1])


OTHERS = {
    "roots": lambda g, x: [g.sqrt(g.abs(x)), g.rsqrt(g.abs(x)), g.log(g.abs(x))],
    "pow": lambda g, x: g.pow(g.abs(x), randn(4)),
    "atan2": lambda g, x: g.atan2(x, randn(*SHAPE)),
    "prelu": lambda g, x: g.prelu(x, randn(4)),
    "leaky_relu": lambda g, x: g.leaky_relu(x, alpha=0.2),
    "tanh_gelu": lambda g, x: g.gelu(x, approximate=True),
    "softmax_beta": lambda g, x: g.softmax(x, beta=0.3),
    "fake_quant": lambda g, x: g.fake_quant(x, min=-1.1, max=2.5, num_bits=4),
    "bucketize": lambda g, x: g.bucketize(x, boundaries=(-1.0, 0.5)),
    "lrn": lambda g, x: g.local_response_normalization(x, radius=1, bias=1.0, alpha=0.3, beta=0.7),
    "add_n": lambda g, x: g.add_n(x, x, randn(*SHAPE)),
    "casts": lambda g, x: [g.cast(x, dtype=dtype) for dtype in (DType.INT32, DType.BOOL)],
    "bitcast": lambda g, x: g.bitcast(x, dtype=DType.INT32),
    "select": lambda g, x: g.select([True, False], x, randn(*SHAPE)),
    "select_v2": lambda g, x: g.select_v2(g.logical_not(g.less(x, 0)), x, randn(4)),
    "dense": lambda g, x: g.fully_connected(x, randn(3, 8), randn(3)),
    "dense_keeping_dims": lambda g, x: g.fully_connected(x, randn(3, 4), None, keep_num_dims=True),
    "matmul": lambda g, x: g.batch_matmul(x, randn(4, 5, 6), adj_x=True, adj_y=True),
    "conv3d": lambda g, x: g.conv3d(
        g.expand_dims(x, 0), randn(2, 3, 2, 4, 3), randn(3), stride_h=2
    ),
    "reductions": lambda g, x: [
        g.node(kind, x, [1, -1, 3], keep_dims=kind is ops.Sum).result
        for kind in (ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin)
    ],
    "product": lambda g, x: g.reduce_prod(x, [0]),
    "any_all": lambda g, x: [g.reduce_any(g.less(x, 0), [0]), g.reduce_all(g.less(x, 0), [0])],
    "arg_extremes": lambda g, x: [g.arg_max(g.floor(x), 2), g.arg_min(g.floor(x), -1)],
    "top_k_with_ties": lambda g, x: g.node(ops.TopKV2, g.floor(x), 3).results,
    "cumsum": lambda g, x: [g.cumsum(x, 1), g.cumsum(x, -2, exclusive=True, reverse=True)],
    "segment_sum": lambda g, x: g.segment_sum(x, [0, 0]),
    "unsorted_segments": lambda g, x: [
        g.unsorted_segment_max(x, [2, -1], 3),
        g.unsorted_segment_prod(x, [1, 1], 2),
    ],
    "views": lambda g, x: g.squeeze(g.expand_dims(g.transpose(x, [3, 0, 2, 1]), -2)),
    "slice": lambda g, x: g.slice(x, [1, 0, 2, 1], [1, -1, 3, 2]),
    "computed_slice": lambda g, x: g.slice(
        x, [0] * 4, g.sub(g.shape(x), 1), types=[f32(1, 3, 5, 3)]
    ),
    "shrinking_slice": lambda g, x: g.strided_slice(x, [1, -1], [2, 0], [1, 1], shrink_axis_mask=2),
    "split": lambda g, x: g.node(ops.Split, 2, x, num_splits=3).results,
    "split_v": lambda g, x: g.node(ops.SplitV, x, [1, -1, 2], -2, num_splits=3).results,
    "unpack": lambda g, x: g.node(ops.Unpack, x, num=4, axis=1).results,
    "joins": lambda g, x: [g.concatenation(x, g.neg(x), axis=-2), g.pack(x, g.neg(x), axis=2)],
    "tile": lambda g, x: g.tile(x, [1, 2, 1, 3]),
    "broadcast_to": lambda g, x: g.broadcast_to(x, [3, *SHAPE]),
    "fill": lambda g, x: g.fill([2, 3], g.sum(x, [0, 1, 2, 3])),
    "range": lambda g, x: g.range(0.5, -2.0, -0.3),
    "reverse": lambda g, x: g.reverse_v2(x, [2]),
    "reverse_sequence": lambda g, x: g.reverse_sequence(x, [3, 5], seq_dim=2),
    "pads": lambda g, x: [g.pad(x, PADS), g.pad_v2(x, PADS, -7.0)],
    "mirror_pads": lambda g, x: [g.mirror_pad(x, PADS, mode=mode) for mode in ops.MirrorPadMode],
    "depth": lambda g, x: [g.depth_to_space(x, block_size=2), g.space_to_depth(x, block_size=2)],
    "space_to_batch": lambda g, x: g.space_to_batch_nd(x, [2, 3], [[1, 1], [0, 3]]),
    "batch_to_space": lambda g, x: g.batch_to_space_nd(x, [1, 2], [[1, 0], [2, 1]]),
    "gather": lambda g, x: g.gather(x, [[5, 0], [1, 1]], axis=-2),
    "batched_gather": lambda g, x: g.gather(x, [[5, 0], [1, 1]], axis=2, batch_dims=1),
    "gather_nd": lambda g, x: g.gather_nd(x, [[1, 3], [0, 2]]),
    "embedding": lambda g, x: g.embedding_lookup([1, 0, 1], x),
    "scatter_nd": lambda g, x: g.scatter_nd([[2], [2]], x, [3, 4, 6, 4]),
    "sparse_to_dense": lambda g, x: g.sparse_to_dense([[0, 1], [2, 0]], [3, 2], [5.0, 6.0], -1.0),
    "update_slice": lambda g, x: g.dynamic_update_slice(x, randn(1, 2, 2, 4), [1, 1, 9, 0]),
    "one_hot": lambda g, x: g.one_hot(g.arg_max(x, 2), 5, 2.0, -1.0, axis=1),
    "set_diagonal": lambda g, x: g.matrix_set_diag(x, randn(2, 4, 4)),
    "where": lambda g, x: g.where(g.less(x, 0)),
    "unique": lambda g, x: g.node(ops.Unique, flat(g, g.floor(x))).results,
}


@pytest.mark.parametrize("name", UNARY)
def test_unary(like_litert, name):
    like_litert(trace(lambda g, x: getattr(g, name)(x), f32(*SHAPE)))


@pytest.mark.parametrize("name", BINARY)
def test_binary(like_litert, name):
    graph = trace(lambda g, x, y: getattr(g, name)(x, y), f32(2, 1, 4), f32(3, 1))
    like_litert(graph)
    graph = trace(lambda g, x, y: getattr(g, name)(x, y), i32(4, 1), i32(4))
    like_litert(graph, [np.int32([[-7], [7], [0], [2]]), np.int32([2, -2, 7, -3])])


@pytest.mark.parametrize("name", OTHERS)
def test_other(like_litert, name):
    like_litert(trace(OTHERS[name], f32(*SHAPE)))


@pytest.mark.parametrize("dtype", [DType.UINT8, DType.INT16, DType.INT32, DType.INT64])
def test_a_cast_saturates(like_litert, dtype):
    numbers = np.float32([-1.5, 300.7, 70_000, 2**31, 2**63, -1e30, np.inf, np.nan])
    like_litert(trace(lambda g, x: g.cast(x, dtype=dtype), f32(8)), [numbers])


@pytest.mark.parametrize(
    "build",
    [
        lambda g, x: g.depth_to_space(x, block_size=2),
        lambda g, x: g.space_to_depth(x, block_size=2),
        lambda g, x: g.gather(x, np.zeros((0, 3), np.int32), axis=2, batch_dims=1),
    ],
)
def test_an_empty_batch(like_litert, build):
    like_litert(trace(build, f32(0, 2, 2, 4)))


@pytest.mark.parametrize("shape", [(), (1,), (1, 1)])
def test_a_choice_between_single_elements_has_the_shape_that_the_file_states(like_litert, shape):
    graph = trace(lambda g, x: g.select(g.less(x, 0), 1.0, 2.0, types=[f32(*shape)]), f32(1))
    Pipeline(plugins="inference").run(graph.module)
    assert graph.outputs[0].shape == shape
    like_litert(graph)


def state(*shape):
    return Value(DType.FLOAT32, shape, "state", is_variable=True)


@pytest.mark.parametrize("time_major", [False, True])
@pytest.mark.parametrize("left_out", ["", "input gate", "peepholes", "projection", "norm"])
def test_lstm(like_litert, left_out, time_major):
    cells, batch = 5, 3 if time_major else 2
    width = cells if left_out == "projection" else 4

    def per_gate(count, *shape, seed, name=""):
        arrays = [randn(*shape, seed=seed + gate) for gate in range(count)]
        if name and name == left_out:
            return [None] * count
        return [None, *arrays[1:]] if left_out == "input gate" else arrays

    operands = [
        *per_gate(4, cells, 6, seed=0),
        *per_gate(4, cells, width, seed=10),
        *per_gate(3, cells, seed=20, name="peepholes"),
        *per_gate(4, cells, seed=30),
        *([None, None] if left_out == "projection" else [randn(width, cells), randn(width)]),
        state(batch, width),
        state(batch, cells),
        *per_gate(4, cells, seed=40, name="norm"),
    ]
    options = {"cell_clip": 0.9, "proj_clip": 1.5, "cell_activation": ops.Activation.TANH}
    like_litert(
        trace(
            lambda g, x: g.unidirectional_sequence_lstm(
                x, *operands, time_major=time_major, **options
            ),
            f32(3 if time_major else 2, 3, 6),
        )
    )


def plain_lstm_weights(seed, recurrent=(5, 5)):
    shapes = [*[(5, 6)] * 4, *[recurrent] * 4, *[None] * 3, *[(5,)] * 4, None, None]
    return [shape and randn(*shape, seed=seed + place) for place, shape in enumerate(shapes)]


def test_lstm_with_diagonal_recurrent_weights(like_litert):
    operands = *plain_lstm_weights(0, recurrent=(5,)), state(2, 5), state(2, 5)
    options = {"diagonal_recurrent_tensors": True, "cell_activation": ops.Activation.TANH}
    like_litert(
        trace(lambda g, x: g.unidirectional_sequence_lstm(x, *operands, **options), f32(2, 3, 6))
    )


@pytest.mark.parametrize("joined", [False, True])
def test_bidirectional_lstm(like_litert, joined):
    states = [state(3 if joined else 2, 5) for _ in range(4)]
    operands = *plain_lstm_weights(0), *plain_lstm_weights(20), *states, *[None] * 9
    options = {"time_major": joined, "merge_outputs": joined, "cell_activation": "TANH"}

    def layer(g, x):
        return g.node(ops.BidirectionalSequenceLSTM, x, *operands, **options).results

    like_litert(trace(layer, f32(2, 3, 6)))


@pytest.mark.parametrize(
    "read",
    [
        lambda g, state: g.relu(state),
        lambda g, state: g.reshape(state, [-1]),
        lambda g, state: g.cast(state, dtype=DType.FLOAT32),
    ],
    ids=["relu", "reshape", "cast"],
)
def test_reading_a_variable_neither_changes_nor_follows_it(like_litert, read):
    operands = randn(4, 6), randn(4, 4), randn(4), state(2, 4)

    def steps(g, x):
        return [
            g.rnn(x, *operands),
            read(g, operands[-1]),
            g.rnn(x, *operands),
            g.rnn(x, *operands),
        ]

    like_litert(trace(steps, f32(2, 6)))


def test_rnn(like_litert):
    operands = randn(4, 6), randn(4, 4), randn(4), state(2, 4)
    tanh = ops.Activation.TANH
    like_litert(
        trace(
            lambda g, x: g.unidirectional_sequence_rnn(x, *operands, cell_activation=tanh),
            f32(2, 3, 6),
        )
    )


def test_layers_that_share_a_variable_see_each_others_updates(like_litert):
    operands = randn(6, 3), randn(6, 4), randn(3), state(2, 24)
    like_litert(
        trace(lambda g, x: g.svdf(g.svdf(x, *operands, rank=2), *operands, rank=2), f32(2, 3))
    )


def int8(*shape, axis=0):
    scales = np.linspace(0.01, 0.02, shape[axis])
    elements = np.random.default_rng(0).integers(-127, 128, shape)
    return Value.constant(elements, DType.INT8, qparam=QParam(scales, [0] * len(scales), axis))


def quantized_conv(g, x):
    weights = int8(3, 3, 3, 4)
    scales = np.float32(weights.qparam.scale) * np.float32(x.qparam.scale)
    bias = Value.constant([900, -700, 0], qparam=QParam(scales, [0] * 3))
    return g.conv2d(x, weights, bias, activation=ops.Activation.RELU, qparam=QParam(0.5, -20))


@pytest.mark.parametrize(
    "build",
    [
        quantized_conv,
        lambda g, x: g.add(x, g.reverse_v2(x, [1]), qparam=QParam(0.15, 9)),
        lambda g, x: g.pad(x, PADS),
        lambda g, x: g.mean(x, [1, 2], qparam=QParam(0.05, 1)),
        lambda g, x: g.softmax(x, qparam=QParam(1 / 256, -128)),
        lambda g, x: g.quantize(x, dtype=DType.UINT8, qparam=QParam(0.07, 100)),
        lambda g, x: [g.dequantize(x), g.arg_max(x, 3), g.cast(x, dtype=DType.INT32)],
    ],
)
def test_quantized(like_litert, build):
    like_litert(trace(build, quantized(DType.INT8, *SHAPE, zero_point=-5)))


def custom(g, code, *operands, types, **options):
    encoded = bytes(flexbuffers.Dumps(options))
    return g.node(
        ops.Custom, *operands, types=types, custom_code=code, custom_options=encoded
    ).results


def normalised(g, x, axes):
    return g.mul(x, g.rsqrt(g.add(g.mean(g.square(x), axes, keep_dims=True), 0.1)))


def spelt_rope(g, x):
    low, high = g.node(ops.Split, 3, x, num_splits=2).results
    return g.add(g.mul(x, BETA), g.mul(g.concatenation(g.neg(high), low, axis=3), GAMMA))


def spelt_gru(g, x):
    hidden = g.constant(randn(1, 3))
    for step in g.node(ops.Unpack, g.reshape(x, [4, 1, 48]), num=4).results:
        new, old = (
            g.node(ops.Split, 1, product, num_splits=3).results
            for product in (
                g.fully_connected(step, randn(9, 48), randn(9)),
                g.fully_connected(hidden, randn(9, 3), randn(9, seed=1)),
            )
        )
        update, reset = (g.logistic(g.add(new[gate], old[gate])) for gate in (0, 1))
        news = g.tanh(g.add(new[2], g.mul(reset, old[2])))
        hidden = g.add(news, g.mul(update, g.sub(hidden, news)))
    return g.expand_dims(hidden, 0)


GAMMA, BETA, WIDE = randn(4), randn(4, seed=1), randn(32, 4)
SHUFFLED = WIDE.reshape(2, 16, 4).transpose(0, 2, 1).reshape(32, 4)
CODES = [0.5, 0.25, 2.0], [[0b0011], [0b0101], [0b1110]]
CLUSTERS = [[2, 1], [1, 1]]
DECODED = np.float32([[0.75, 0.25, -0.25, -0.75], [-2, 2, 2, 2]])
DIAGONAL = Sparsity((0, 1), (), (SparseLevel(4), SparseLevel(0, (0, 1, 2, 3, 4), (0, 1, 2, 3))))
BLOCKS = QuantizationDetails(
    "Blockwise", (("scales", Value.constant([[0.5, 2.0]])), ("block_size", 2))
)
SPELLINGS = {
    "sparse": (
        lambda g, x: g.fully_connected(
            x, Value.sparse(GAMMA, DIAGONAL, Value(DType.FLOAT32, (4, 4)))
        ),
        lambda g, x: g.fully_connected(x, np.diag(GAMMA), None),
    ),
    "blockwise": (
        lambda g, x: g.fully_connected(
            x, g.constant([[1, -2, 3, 4]], DType.INT4, qparam=QParam(details=BLOCKS))
        ),
        lambda g, x: g.fully_connected(x, [[0.5, -1, 6, 8]], None),
    ),
    "rms_norm": (
        lambda g, x: g.rms_norm(x, GAMMA, epsilon=0.1),
        lambda g, x: g.mul(normalised(g, x, [3]), GAMMA),
    ),
    "instance_norm": (
        lambda g, x: g.instance_norm(x, GAMMA, BETA, epsilon=0.1),
        lambda g, x: g.add(
            g.mul(normalised(g, g.sub(x, g.mean(x, [1, 2], keep_dims=True)), [1, 2]), GAMMA), BETA
        ),
    ),
    "rope": (lambda g, x: g.rope(x, GAMMA, BETA), spelt_rope),
    "gru": (
        lambda g, x: g.gru(
            g.reshape(x, [4, 1, 48]),
            randn(9, 3),
            randn(9, seed=1),
            randn(9, 48),
            randn(9),
            randn(1, 3),
        ),
        spelt_gru,
    ),
    "shuffled": (
        lambda g, x: g.fully_connected(
            x, SHUFFLED, weights_format=ops.WeightsFormat.SHUFFLED16x1FLOAT32
        ),
        lambda g, x: g.fully_connected(x, WIDE, None),
    ),
    "hybrid": (
        lambda g, x: g.fully_connected(x, int8(3, 4), None),
        lambda g, x: g.fully_connected(x, g.dequantize(int8(3, 4)), None),
    ),
    "bcq_dense": (
        lambda g, x: g.bcq_fully_connected(
            g.reshape(x, [4, 48]), *CODES, [1.0, 2.0], CLUSTERS, weights_hidden_size=4
        ),
        lambda g, x: g.add(g.batch_matmul(DECODED, g.reshape(x, [4, 48])), [[1.0], [2.0]]),
    ),
    "bcq_gather": (
        lambda g, x: g.bcq_gather(*CODES, [1, 0], CLUSTERS, input_hidden_size=4),
        lambda g, x: g.gather(DECODED, [1, 0]),
    ),
    "AddV2": (
        lambda g, x: custom(g, "AddV2", x, BETA, types=[x.type]),
        lambda g, x: g.add(x, BETA),
    ),
    "BatchMatMulV2": (
        lambda g, x: custom(g, "BatchMatMulV2", x, WIDE, types=[f32(2, 4, 6, 32)], adj_y=True),
        lambda g, x: g.batch_matmul(x, WIDE, adj_y=True),
    ),
    "MatrixBandPart": (
        lambda g, x: custom(g, "MatrixBandPart", x, -1, 1, types=[x.type]),
        lambda g, x: g.mul(x, np.tri(6, 4, 1)),
    ),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_operator_equals_its_spelling(interpreter, name):
    ours, spelt = (trace(build, f32(*SHAPE)) for build in SPELLINGS[name])
    inputs = random_inputs(ours)
    (actual,), (expected,) = interpreter.run(ours, inputs), run_on_litert(spelt.module, inputs)
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, 1e-4, 1e-4)


def test_erf(interpreter):
    x = np.linspace(-5, 5, 101, dtype=np.float32)
    graph = trace(lambda g, x: custom(g, "Erf", x, types=[x.type]), f32(101))
    np.testing.assert_allclose(interpreter.run(graph, [x])[0], list(map(math.erf, x)), atol=3e-7)


def test_max_pool_with_argmax_gives_the_first_maximum_of_each_window(interpreter):
    options = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
    types = [f32(1, 1, 2, 1), i32(1, 1, 2, 1)]
    graph = trace(
        lambda g, x: custom(g, "MaxPoolWithArgmax", x, types=types, **options), f32(1, 2, 3, 1)
    )
    maxima, places = interpreter.run(graph, [np.float32([1, 5, -3, 5, 0, -2]).reshape(1, 2, 3, 1)])
    assert (maxima.ravel().tolist(), places.ravel().tolist()) == ([5, -2], [1, 5])
