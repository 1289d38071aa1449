import numpy as np
import pytest

from circle_core import DType, UsageError
from circle_core.testing import f32, kinds, randn, trace
from quantizing import loss_on_litert, quantize

SAMPLES = [[randn(1, 64)]]


def test_shared_weights_are_halved_once():
    def body(g, x):
        weights = g.constant(randn(64, 64))
        return g.fully_connected(g.fully_connected(x, weights, None), weights, None)

    graph = trace(body, f32(1, 64))
    assert loss_on_litert(graph.module, "float16", SAMPLES, data=None)[0] > 60
    assert kinds(graph) == ["Dequantize", "FullyConnected", "FullyConnected"]
    assert graph.nodes[0].input.dtype is DType.FLOAT16


@pytest.mark.parametrize(
    "constant",
    [randn(64) * 1e6, randn(64) * 1e-7, np.arange(64.0) * 101, randn(1)],
    ids=["too large", "too small", "whole numbers", "too few"],
)
def test_what_float16_cannot_hold_or_shrink_stays(constant):
    graph = trace(lambda g, x: g.mul(x, constant), f32(1, 64))
    quantize(graph, "float16")
    assert kinds(graph) == ["Mul"]


def test_a_kind_of_operator_may_have_another_type():
    def body(g, x):
        return g.mul(g.fully_connected(x, randn(64, 64), None), randn(64))

    graph = trace(body, f32(1, 64))
    layers = [{"operator": "FULLY_CONNECTED", "dtype": "float16"}]
    assert loss_on_litert(graph.module, "int8", SAMPLES, layers=layers)[0] > 30
    types = {node.kind: [value.dtype for value in node.values] for node in graph}
    assert types["Mul"] == [DType.INT8] * 3
    assert types["FullyConnected"] == [DType.FLOAT32] * 3
    assert DType.FLOAT16 in [value.dtype for value in graph.values()]


def test_an_unknown_kind_of_operator_is_refused():
    graph = trace(lambda g, x: g.mul(x, randn(64)), f32(1, 64))
    with pytest.raises(UsageError, match="unknown operator 'Conv2'"):
        quantize(graph, "float16", layers=[{"operator": "Conv2", "dtype": "float32"}])
