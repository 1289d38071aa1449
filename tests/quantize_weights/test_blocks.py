"""Four-bit blocks, and the weights that get more bits than their scheme's."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import OpResolverType

from circle_core import DType, ModelError, Pipeline, QParam, UsageError, Value, to_bytes
from circle_core.testing import f32, randn, tensor, trace
from circle_interpreter.api import sqnr
from quantizing import fidelity_on_litert, quantize, recipe_model
from transformer_models import WIDTH, call, prefill_and_decode, weights

UNEVEN = weights(inputs=256) * np.repeat(np.float32([1, 20, 1, 1]), 64)
X = randn(4, 256) / np.repeat(np.float32([1, 20, 1, 1]), 64)
TABLE, IDS = randn(600, WIDTH), np.arange(0, 600, 75, dtype=np.int32)


def dense(matrix=UNEVEN):
    return trace(lambda g, x: g.fully_connected(x, matrix), f32(4, matrix.shape[1]))


@pytest.mark.parametrize("size", [None, 64])
def test_blocks_beat_channels_on_litert(size):
    graph = dense()
    by_block = fidelity_on_litert(graph, "w4", [X], granularity="block", block_size=size)
    assert by_block > max(fidelity_on_litert(dense(), "w4", [X]) + 8, 17)
    qparam = graph.nodes[0].filter.qparam
    assert qparam.block_size == (size or 32)
    assert qparam.block_scales.dtype is DType.FLOAT16
    assert qparam.block_scales.data.min() > 0


def test_the_search_beats_scales_that_just_cover_each_block():
    graph = dense()
    quantize(graph, "w4", granularity="block")
    rounded, blocks = graph.nodes[0].filter, UNEVEN.reshape(-1, 32)
    scales = np.abs(blocks).max(axis=1, keepdims=True) / 7
    covering = sqnr(blocks, np.rint(blocks / scales) * scales)
    assert sqnr(UNEVEN, rounded.qparam.dequantize(rounded.data)) > covering + 0.5


def test_plain_w4_points_to_blocks():
    assert "--granularity block" in "".join(quantize(dense(), "w4").notes)
    assert not quantize(dense(), "w8").notes


@pytest.mark.parametrize(
    ("matrix", "reason"),
    [(weights(inputs=48), "don't divide rows of 48"), (weights() * 1e-7, "range of float16")],
)
def test_a_layer_that_blocks_do_not_fit_gets_8_bits_by_name(matrix, reason):
    graph = dense(matrix)
    assert reason in "".join(quantize(graph, "w4", granularity="block", target="litert").notes)
    assert graph.nodes[0].filter.dtype is DType.INT8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"granularity": "block", "block_size": 16}, "cannot run blocks of 16.*--block-size 32"),
        ({"granularity": "block", "block_size": 0}, "2 or more"),
        ({"block_size": 32}, "no effect without"),
    ],
)
def test_a_bad_block_size_is_refused(options, message):
    with pytest.raises(UsageError, match=message):
        quantize(dense(), "w4", target="litert", **options)


@pytest.mark.parametrize("lookup", ["gather", "embedding_lookup"])
def test_a_table_gets_blocks_unless_it_is_the_head_too(lookup):
    def rows(g, table, ids):
        return g.gather(table, ids) if lookup == "gather" else g.embedding_lookup(ids, table)

    def tied(g, ids):
        table = g.constant(TABLE)
        return g.fully_connected(g.fully_connected(rows(g, table, ids), weights()), table)

    alone = trace(lambda g, ids: rows(g, TABLE, ids), tensor(DType.INT32, 8))
    assert fidelity_on_litert(alone, "w4", [IDS], granularity="block") > 19
    assert len(to_bytes(alone.module)) < TABLE.nbytes / 6

    graph = trace(tied, tensor(DType.INT32, 8))
    assert fidelity_on_litert(graph, "w4", [IDS], granularity="block") > 19
    assert [node.filter.dtype for node in graph.nodes[1:]] == [DType.INT4, DType.INT8]
    assert len(to_bytes(graph.module)) < 1.5 * TABLE.size


def test_a_mask_that_is_looked_up_by_position_stays_float():
    mask = np.triu(np.full((64, 64), -np.inf, np.float32), 1)
    graph = trace(lambda g, ids: g.embedding_lookup(ids, mask), tensor(DType.INT32, 8))
    quantize(graph, "w8")
    assert graph.nodes[0].input.dtype is DType.FLOAT32


@pytest.mark.parametrize(
    "resolver", [OpResolverType.AUTO, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES]
)
def test_signatures_go_on_sharing_their_blocks(resolver):
    module = prefill_and_decode(lambda g, x: g.fully_connected(x, weights(512), keep_num_dims=True))
    x = randn(1, 1, WIDTH)
    expected = call(module, "decode", x)
    quantize(module.main, "w4", granularity="block", target="litert")
    assert sqnr(expected, call(module, "decode", x, resolver)) > 19
    assert len(to_bytes(module)) < 512 * WIDTH * 0.7


@pytest.mark.parametrize(
    ("scales", "size", "fault"),
    [
        (np.ones((64, 3)), 32, "192 scales"),
        (np.ones((64, 5)), 48, "divides its rows"),
        (np.full((64, 8), np.inf), 32, "not finite"),
    ],
)
def test_the_verifier_knows_blocks(scales, size, fault):
    graph, verifier = dense(), Pipeline(plugins="verify_granularity")
    quantize(graph, "w4", granularity="block")
    verifier.run(graph.module)
    graph.nodes[0].filter.qparam = QParam.blockwise(Value.constant(scales, DType.FLOAT16), size)
    with pytest.raises(ModelError, match=fault):
        verifier.run(graph.module)


@pytest.mark.parametrize(("outputs", "dtype"), [(1024, DType.FLOAT32), (16, DType.INT8)])
def test_a_small_filter_stays_float_where_that_costs_little(outputs, dtype):
    def body(g, x):
        return g.fully_connected(g.fully_connected(x, weights(WIDTH, 15)), weights(outputs))

    graph = trace(body, f32(4, 15))
    assert fidelity_on_litert(graph, "w8") > 35
    assert [node.filter.dtype for node in graph] == [dtype, DType.INT8]


@pytest.mark.parametrize("scheme", ["w8", "w4"])
def test_an_lstm_gets_8_bit_weights(scheme):
    module = recipe_model("lstm", units=64)
    before = len(to_bytes(module))
    assert fidelity_on_litert(module.main, scheme) > (30 if scheme == "w8" else 12)
    assert len(to_bytes(module)) < 0.35 * before
