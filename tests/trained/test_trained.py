"""Models that carry scales from training, or are partly integer already."""

import numpy as np
import pytest

from circle_core import CircleError, DType, QParam, Value, ops
from circle_core.testing import f32, kinds, randn, trace
from quantizing import loss_on_litert, parameters, quantize, recipe_model

SAMPLES = [[x] for x in randn(8, 1, 16)]
FILTER = randn(8, 16) / 4


def rounded(g, x, scale, zero_point, dtype=DType.UINT8):
    return g.dequantize(g.quantize(x, dtype=dtype, qparam=QParam(scale, zero_point)))


def trained_layer(g, x, dtype=DType.UINT8):
    middle = sum(dtype.limits) // 2 + 1
    weights = rounded(g, FILTER, 0.01, middle, dtype)
    y = g.fully_connected(rounded(g, x, 1 / 32, middle + 3, dtype), weights, randn(8))
    return rounded(g, y, 1 / 20, middle - 10, dtype)


def with_float_head(g, x):
    return g.fully_connected(trained_layer(g, x), randn(4, 8), None)


@pytest.mark.parametrize("dtype", [DType.UINT8, DType.INT8])
@pytest.mark.parametrize("data", [None, SAMPLES], ids=["no data", "data"])
def test_pairs_give_their_grids_to_an_integer_layer(dtype, data):
    graph = trace(lambda g, x: trained_layer(g, x, dtype), f32(1, 16))
    assert loss_on_litert(graph.module, "int8", SAMPLES, data=data)[0] > 40
    (layer,) = graph.nodes
    assert parameters(layer.input) == pytest.approx((1 / 32, 3))
    assert parameters(layer.result) == pytest.approx((1 / 20, -10))
    np.testing.assert_array_equal(layer.filter.data, np.rint(FILTER / np.float32(0.01)))


def test_a_fake_quant_that_stands_for_a_relu_goes_on_clamping():
    module = recipe_model("trained")
    assert loss_on_litert(module, "int8", [[x] for x in randn(8, 1, 64)], data=None)[0] > 45
    assert kinds(module.main) == ["FullyConnected"]
    assert parameters(module.main.outputs[0]) == pytest.approx((6 / 255, -128))


def test_a_fake_quant_of_four_bits_keeps_its_clamp():
    def body(g, x):
        return g.fake_quant(g.fully_connected(x, FILTER, None), min=0, max=1.5, num_bits=4)

    assert loss_on_litert(trace(body, f32(1, 16)).module, "int8", SAMPLES)[0] > 25


@pytest.mark.parametrize(("low", "high", "zero_point"), [(-1, 2, -43), (0, 3, -128), (-3, 0, 127)])
def test_a_fake_quant_with_a_narrow_range_keeps_its_levels(low, high, zero_point):
    def body(g, x):
        return g.fake_quant(
            g.fully_connected(x, FILTER, None), min=low, max=high, num_bits=8, narrow_range=True
        )

    graph = trace(body, f32(1, 16))
    quantize(graph, "int8", data=SAMPLES)
    assert parameters(graph.outputs[0]) == pytest.approx((3 / 254, zero_point))


def test_what_training_leaves_open_needs_data():
    with pytest.raises(CircleError, match=r"gives no range for .*--data.*--trained-only"):
        quantize(trace(with_float_head, f32(1, 16)), "int8")
    graph = trace(with_float_head, f32(1, 16))
    assert loss_on_litert(graph.module, "int8", SAMPLES)[0] > 30
    assert kinds(graph) == ["FullyConnected"] * 2


def test_what_training_leaves_open_may_stay_float():
    graph = trace(with_float_head, f32(1, 16))
    loss, _ = loss_on_litert(graph.module, "int8", SAMPLES, data=None, trained_only=True)
    assert loss > 40
    filters = [node.filter.dtype for node in graph if isinstance(node, ops.FullyConnected)]
    assert filters == [DType.INT8, DType.FLOAT32]


@pytest.mark.parametrize("scheme", ["int8", "int16x8", "w8", "float16"])
def test_a_layer_that_is_integer_already_is_left_alone(scheme):
    integers = Value.constant(np.rint(FILTER * 100), DType.INT8)
    integers.qparam = QParam(0.01, 0)

    def body(g, x):
        x = g.quantize(x, dtype=DType.INT8, qparam=QParam(1 / 32, 0))
        y = g.fully_connected(x, integers, None, qparam=QParam(1 / 20, 0))
        return g.fully_connected(g.dequantize(y), randn(512, 8), None)

    graph = trace(body, f32(1, 16))
    assert loss_on_litert(graph.module, scheme, SAMPLES)[0] > 30
    first, second = (node for node in graph if isinstance(node, ops.FullyConnected))
    np.testing.assert_array_equal(first.filter.data, integers.data)
    assert (parameters(first.input), first.filter.qparam) == ((1 / 32, 0), QParam(0.01, 0))
    assert not (second.filter.is_constant and second.filter.dtype is DType.FLOAT32)
