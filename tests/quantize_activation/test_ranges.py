"""Ranges that follow from what reads a tensor, and tensors that must have none."""

import numpy as np
import pytest

from circle_core import DType, ops
from circle_core.testing import f32, randn, trace
from quantizing import loss_on_litert, parameters, quantize, recipe_model, with_ranges


def wide_layer(g, x):
    return g.fully_connected(x, randn(64, 64), None)


@pytest.mark.parametrize(
    ("reader", "width"),
    [
        (lambda g, y: g.logistic(y), 2 * np.log(512)),
        (lambda g, y: g.tanh(g.reshape(y, [64])), np.log(512)),
        (lambda g, y: [g.tanh(y), g.relu6(y)], 6 + np.log(512) / 2),
        (lambda g, y: g.hard_swish(y), 3 + 40),
        (lambda g, y: g.mul(y, g.logistic(y)), 80),
        (lambda g, y: [y, g.tanh(y)], 80),
    ],
)
def test_a_range_ends_where_all_readers_saturate(reader, width):
    graph = trace(lambda g, x: reader(g, wide_layer(g, x)), f32(1, 64))
    quantize(with_ranges(graph, -40, 40), "int8")
    assert parameters(graph.nodes[0].result)[0] == pytest.approx(width / 255)


def test_a_float_reader_sees_the_whole_range():
    graph = trace(lambda g, x: g.logistic(wide_layer(g, x), name="gate"), f32(1, 64))
    layers = [{"name": "gate", "dtype": "float32"}]
    quantize(with_ranges(graph, -40, 40), "int8", layers=layers)
    assert parameters(graph.nodes[0].result)[0] == pytest.approx(80 / 255)


def test_a_narrowed_range_is_more_accurate():
    factors = np.random.default_rng(0).permuted(np.tile(np.arange(-128, 128) / 16, (2, 1)), axis=1)

    def loss(skip):
        graph = trace(lambda g, x, y: g.tanh(g.mul(x, y)), f32(256), f32(256))
        return loss_on_litert(graph.module, "int8", [list(factors)], skip=skip)[0]

    assert loss([]) > loss(["narrow_saturated_ranges"]) + 10


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_word_numbers_that_are_floats_stay_exact(scheme):
    module = recipe_model("sentiment")
    words = [[row] for row in np.random.default_rng(0).integers(0, 1000, (8, 1, 12))]
    assert loss_on_litert(module, scheme, words)[0] > 30
    assert (module.main.inputs[0].dtype, module.main.nodes[1].input.is_quantized) == (
        DType.FLOAT32,
        True,
    )


def test_indices_may_be_computed_from_a_part_of_the_input():
    def body(g, x):
        words = g.cast(g.add(g.slice(x, [0, 0], [1, 4]), 1.0), dtype=DType.INT32)
        return g.gather(randn(1000, 8), words), g.tanh(g.mul(x, 0.001))

    rows = [[row] for row in np.random.default_rng(0).integers(0, 999, (8, 1, 8))]
    assert loss_on_litert(trace(body, f32(1, 8)).module, "int8", rows)[0] > 30


def test_a_loop_that_counts_in_floats_ends_on_time():
    carried = f32(1), f32(1), f32(8)

    def body(g, limit, x):
        add = g.graph.module.add
        add(trace(lambda g, count, limit, x: g.less(count, limit), *carried))
        add(trace(lambda g, count, limit, x: (g.add(count, 1.0), limit, g.mul(x, -1.0)), *carried))
        start = np.zeros(1, np.float32), g.mul(limit, 1.0), x
        return g.node(ops.While, *start, cond_subgraph_index=1, body_subgraph_index=2).results[2]

    module = trace(body, f32(1), f32(8)).module
    samples = [[np.array([limit]), randn(8, seed=limit)] for limit in (2, 3, 300)]
    assert loss_on_litert(module, "int8", samples)[0] > 35
    assert [value.dtype for value in module.graphs[2].inputs] == [DType.FLOAT32] * 2 + [DType.INT8]


def test_indices_that_a_layer_computes_do_not_keep_it_float():
    def body(g, x):
        return g.gather(randn(10, 8), g.cast(g.relu6(wide_layer(g, x)), dtype=DType.INT32))

    graph = trace(body, f32(1, 64))
    quantize(with_ranges(graph), "int8")
    assert graph.nodes[1].result.dtype is graph.inputs[0].dtype is DType.INT8


def test_zeros_lose_nothing_to_a_wide_neighbour():
    def warnings(small):
        graph = trace(lambda g, x, y: g.concatenation(x, y, axis=0), f32(8), f32(8))
        return quantize(graph, "int8", data=[[randn(8), randn(8) * small]]).warnings

    assert warnings(0) == []
    assert "more bits" in warnings(0.001)[0]
