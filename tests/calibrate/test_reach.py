"""Operators for which the interpreter has no kernel, and the estimate with which a run ends."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from circle_core import DType, ops
from circle_core.testing import f32, kinds, randn, trace
from circle_interpreter.api import NoKernel
from quantizing import loss_on_litert, quantize, recipe_model

SAMPLES = [[x] for x in randn(6, 1, 8)]


def secret(g, x):
    return g.node(ops.Custom, x, custom_code="Secret", types=[x.type]).result


def layer(g, x):
    return g.fully_connected(x, randn(8, 8), None)


def test_what_no_layer_follows_needs_no_kernel():
    graph = trace(lambda g, x: g.tanh(secret(g, layer(g, x))), f32(1, 8))
    quantize(graph, "int8", data=SAMPLES)
    assert kinds(graph) == ["FullyConnected", "Dequantize", "Secret", "Tanh"]
    assert graph.nodes[0].filter.dtype is DType.INT8


@pytest.mark.parametrize(
    ("target", "reason"), [("litert", "cannot run it either"), ("circle", "has no runtime")]
)
def test_the_error_names_the_ways_on(target, reason):
    graph = trace(lambda g, x: layer(g, secret(g, x)), f32(1, 8))
    with pytest.raises(NoKernel, match=f"(?s)no kernel for Secret.*{reason}.*--change-outputs"):
        quantize(graph, "int8", data=SAMPLES, target=target)


def test_the_runtime_lends_its_kernel():
    def body(g, wave):
        options = {"window_size": 16, "stride": 8, "magnitude_squared": False}
        spectrogram = g.node(
            ops.Custom,
            wave,
            custom_code="AudioSpectrogram",
            custom_options=bytes(flexbuffers.Dumps(options)),
            types=[f32(1, 7, 9)],
        )
        return g.fully_connected(spectrogram.result, randn(4, 9), None)

    graph, waves = trace(body, f32(64, 1)), [[wave] for wave in randn(4, 64, 1)]
    loss, report = loss_on_litert(graph.module, "int8", waves)
    assert loss > 30
    assert graph.nodes[-1].filter.dtype is DType.INT8
    assert report.facts["estimate"]["sqnr"] == pytest.approx(loss, abs=1)


def test_a_detector_keeps_its_float_outputs():
    module = recipe_model("detector")
    report = quantize(module.main, "int8", data=randn(4, 32, 32, 3))
    assert {value.dtype for value in module.main.outputs} == {DType.FLOAT32}
    assert "operand" in report.facts["estimate"]["output"]


def test_the_estimate_is_what_litert_gives():
    loss, report = loss_on_litert(trace(layer, f32(1, 8)).module, "int8", SAMPLES)
    assert report.facts["estimate"]["sqnr"] == pytest.approx(loss, abs=1)
    assert report.warnings == []


def test_a_poor_result_says_what_to_try():
    graph = trace(lambda g, x: g.tanh(g.sub(g.add(x, 1000.0), 1000.0)), f32(1, 8))
    (warning,) = quantize(graph, "int8", data=SAMPLES).warnings
    assert "poor" in warning
    assert "int16x8" in warning


def test_data_that_is_all_one_value_gets_a_warning():
    report = quantize(trace(layer, f32(1, 8)), "int8", data=np.ones((3, 8)))
    assert "every number in the data is 1.0" in report.warnings[0]
