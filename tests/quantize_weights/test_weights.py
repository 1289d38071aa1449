import numpy as np
import pytest

from circle_core import CircleError, DType, ModelError, QParam, Value
from circle_core.testing import f32, kinds, randn, tensor, trace
from quantizing import fidelity_on_litert, quantize, with_ranges

FILTER, BIAS, X = randn(4, 8), randn(4), randn(3, 8)


def dense(weights=FILTER, bias=BIAS):
    return trace(lambda g, x: g.fully_connected(x, weights, bias), f32(3, 8))


def numbers(constant):
    return constant.qparam.dequantize(constant.data)


def rounded(scheme, granularity):
    graph = dense()
    quantize(graph, scheme, passes="quantize_dequantize_weights", granularity=granularity)
    return with_ranges(graph)


@pytest.mark.parametrize(
    ("scheme", "granularity", "scales"),
    [
        ("uint8", "channel", 4),
        ("uint8", None, 1),
        ("int16", None, 4),
        ("int8", "layer", 1),
        ("int8", None, 4),
    ],
)
def test_filter_and_bias_keep_their_numbers(scheme, granularity, scales):
    graph = with_ranges(dense())
    quantize(graph, scheme, granularity=granularity)
    node = graph.nodes[0]
    assert len(node.filter.qparam.scale) == len(node.bias.qparam.scale) == scales
    np.testing.assert_allclose(numbers(node.filter), FILTER, atol=max(node.filter.qparam.scale))
    np.testing.assert_allclose(numbers(node.bias), BIAS, 1e-6, max(node.bias.qparam.scale))


@pytest.mark.parametrize(("scheme", "granularity"), [("int16", "layer"), ("w8", "layer")])
def test_an_unsupported_granularity_is_refused(scheme, granularity):
    with pytest.raises(CircleError, match=f"{scheme} cannot have the granularity 'layer'"):
        quantize(with_ranges(dense()), scheme, granularity=granularity)


@pytest.mark.parametrize("scheme", ["uint8", "int8", "w8"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, np.finfo(np.float32).min])
def test_weights_that_are_not_finite_are_refused_by_name(scheme, bad):
    weights = Value.constant(np.where(FILTER > 1, bad, FILTER), name="spoilt")
    with pytest.raises(ModelError, match="'spoilt' holds"):
        quantize(with_ranges(dense(weights)), scheme)


@pytest.mark.parametrize("granularity", ["channel", "layer"])
def test_a_pruned_channel_is_widened_until_its_bias_fits(granularity):
    weights, bias = FILTER * [[0], [1], [1], [1]], [-9e4, 1, 2, 3]
    graph = with_ranges(dense(weights / 1000, bias), 0, 1)
    quantize(graph, "uint8", granularity=granularity)
    found = graph.nodes[0]
    np.testing.assert_allclose(numbers(found.bias), bias, 1e-4)
    assert (min(found.filter.qparam.scale) < 1e-4) == (granularity == "channel")


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_a_vanishing_filter_leaves_the_bias_standing(scheme):
    weights = randn(4, 1, 1, 2) * np.float32(1e-20)
    graph = trace(lambda g, x: g.conv2d(x, weights, np.full(4, -1.2)), f32(1, 3, 3, 2))
    assert fidelity_on_litert(graph, scheme) > 45


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
def test_a_shared_constant_is_right_for_each_use(scheme):
    def build(g, x):
        zeros, weights, bias = map(g.constant, (np.zeros(4), FILTER, BIAS))
        first = g.add(g.fully_connected(x, weights, zeros), zeros)
        return (
            first,
            g.fully_connected(x, weights, bias),
            g.fully_connected(g.mul(x, 9.0), weights, bias),
        )

    graph = trace(build, f32(3, 8))
    assert fidelity_on_litert(graph, scheme) > 33
    assert len({node.filter for node in graph if node.kind == "FullyConnected"}) == 1


def test_a_constant_input_is_quantized_as_a_copy_even_without_a_bias():
    def build(g, x):
        shared = g.constant(X)
        return g.fully_connected(shared, FILTER, None), g.add(g.sin(shared), x)

    graph = with_ranges(trace(build, f32(3, 8)))
    quantize(graph, "int8")
    assert [node.input.dtype for node in graph.nodes[:2]] == [DType.INT8, DType.FLOAT32]


@pytest.mark.parametrize("scheme", ["uint8", "int16"])
def test_a_vector_is_exact_by_channel(scheme):
    alpha = np.float32([[0.3, 0, -2]])
    graph = with_ranges(trace(lambda g, x: g.prelu(x, alpha), f32(2, 3)))
    quantize(graph, scheme)
    assert graph.nodes[0].y.qparam.scale == pytest.approx((0.3, 1, 2))
    np.testing.assert_array_equal(numbers(graph.nodes[0].y), alpha)


@pytest.mark.parametrize("alpha", [np.float32(0.25), randn(2, 3)])
def test_an_alpha_that_is_no_vector_gets_one_scale(alpha):
    graph = with_ranges(trace(lambda g, x: g.prelu(x, alpha), f32(2, 3)))
    quantize(graph, "uint8")
    assert graph.nodes[0].y.qparam.is_per_tensor
    np.testing.assert_allclose(numbers(graph.nodes[0].y), alpha, atol=0.01)


@pytest.mark.parametrize("scheme", ["uint8", "int16", "int8", "w4"])
def test_rounding_first_gives_the_same_integers(scheme):
    direct, stepwise = with_ranges(dense()), rounded(scheme, "channel")
    assert stepwise.nodes[0].filter.dtype is DType.FLOAT32
    assert not np.array_equal(stepwise.nodes[0].filter.data, FILTER)
    for graph in (direct, stepwise):
        quantize(graph, scheme, granularity="channel")
    assert direct.nodes[0].filter.ints == stepwise.nodes[0].filter.ints


@pytest.mark.parametrize(
    ("first", "then"),
    [
        (("uint8", "channel"), ("int16", "channel")),
        (("int16", "channel"), ("uint8", "channel")),
        (("uint8", "layer"), ("uint8", "channel")),
        (("uint8", "channel"), ("uint8", "layer")),
    ],
)
def test_rounding_for_another_scheme_is_refused(first, then):
    with pytest.raises(ModelError, match="rounded for another"):
        quantize(rounded(*first), then[0], granularity=then[1])


def test_weights_only_takes_a_filter_that_was_rounded_otherwise():
    graph = rounded("uint8", "layer")
    quantize(graph, "w8")
    np.testing.assert_allclose(numbers(graph.nodes[0].filter), FILTER, atol=0.03)


@pytest.mark.parametrize("scheme", ["int8", "w8"])
@pytest.mark.parametrize("is_hybrid", [False, True])
def test_a_filter_keeps_the_grid_that_it_carries(scheme, is_hybrid):
    levels = np.arange(32, dtype=np.int8).reshape(4, 8) - 16
    if is_hybrid:
        weights = Value.constant(levels, qparam=QParam(0.1, 0))
    else:
        weights = Value.constant(levels * 0.1, qparam=QParam([0.1] * 4, [0] * 4))
    graph = with_ranges(dense(weights))
    quantize(graph, scheme)
    np.testing.assert_array_equal(graph.nodes[0].filter.data, levels)


def test_an_int8_filter_is_read_as_the_numbers_that_it_stands_for():
    levels = np.arange(32, dtype=np.int8).reshape(4, 8) - 16
    graph = with_ranges(dense(Value.constant(levels, qparam=QParam(0.1, 0))))
    quantize(graph, "uint8")
    assert graph.nodes[0].filter.dtype is DType.UINT8
    np.testing.assert_allclose(numbers(graph.nodes[0].filter), levels * 0.1, atol=0.01)


def test_rounding_leaves_integer_tensors_their_parameters():
    graph = dense(Value.constant(np.ones((4, 8), np.int8), qparam=QParam(0.1, 0)))
    quantize(with_ranges(graph), "uint8", passes="quantize_dequantize_weights")
    assert graph.nodes[0].filter.qparam == QParam(0.1, 0)
    assert graph.inputs[0].qparam is None


@pytest.mark.parametrize("scheme", ["int8", "w8"])
def test_float16_weights_are_quantized(scheme):
    graph = trace(
        lambda g, x: g.fully_connected(x, g.dequantize(np.float16(FILTER)), BIAS), f32(3, 8)
    )
    assert fidelity_on_litert(graph, scheme) > 33
    assert [node.filter.dtype for node in graph if "uantize" not in node.kind] == [DType.INT8]


def test_weights_only_skips_a_computed_filter():
    graph = trace(lambda g, x, y: g.fully_connected(x, y, None), f32(3, 8), f32(4, 8))
    assert quantize(graph, "w8").changes == []


@pytest.mark.parametrize(("scheme", "decibels"), [("w8", 35), ("w4", 15)])
@pytest.mark.parametrize("ids", [np.int32([5, 0, 63]), np.int64([[1, 2], [60, 2]])])
def test_an_embedding_table_is_shared_with_the_head(scheme, decibels, ids):
    def build(g, tokens):
        table = g.constant(randn(64, 32))
        embedded = g.gather(table, tokens)
        return embedded, g.fully_connected(embedded, table, None)

    graph = trace(build, tensor(DType.of(ids.dtype), *ids.shape))
    assert fidelity_on_litert(graph, scheme, [ids]) > decibels
    assert len([value for value in graph.values() if value.stored_bytes > 100]) == 1


@pytest.mark.parametrize(("table", "axis"), [(randn(64, 32), 1), (randn(4, 4), 0)])
def test_other_gathers_stay(table, axis):
    graph = trace(lambda g, ids: g.gather(table, ids, axis=axis), tensor(DType.INT32, 2))
    quantize(graph, "w8")
    assert kinds(graph) == ["Gather"]
