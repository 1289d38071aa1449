"""Rewrites that pay only in a quantized model."""

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, Value, ops
from circle_core.testing import (
    assert_rewrites,
    assert_unchanged,
    f32,
    kinds,
    quantized,
    randn,
    random_inputs,
    trace,
)
from circle_interpreter.api import sqnr
from circle_simplify.idle_clamps import RemoveIdleClamps
from litert import run_on_litert
from quantizing import fidelity_on_litert, quantize, with_ranges


def pooled(size):
    window = {"filter_h": size, "filter_w": size, "padding": "VALID"}
    return trace(lambda g, x: g.average_pool2d(x, **window), f32(1, 16, 16, 4))


def test_a_global_pool_gets_a_scale_of_its_own():
    tied, untied = pooled(16), pooled(16)
    coarse = fidelity_on_litert(tied, "int8", skip=["untie_results"])
    assert fidelity_on_litert(untied, "int8") > coarse + 5
    assert "Mean" in kinds(untied)


@pytest.mark.parametrize(("size", "target"), [(15, "litert"), (16, "rescaling")])
def test_a_pool_stays_if_it_is_not_global_or_not_tied(size, target):
    quantize(graph := with_ranges(pooled(size)), "int8", target=target)
    assert kinds(graph) == ["AveragePool2D"]


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
@pytest.mark.parametrize("target", ["litert", "micro"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_relu6_is_right_on_tflite_micro_which_never_rescales_it(micro, scheme, target, is_shared):
    def model(g, x):
        y = g.maximum(g.mul(x, 20), g.mul(x, -30))
        return [g.relu6(y), *[g.tanh(y)] * is_shared]

    graph = trace(model, f32(64))
    inputs = [randn(64) / 4]
    expected = run_on_litert(graph.module, inputs)[0]
    interface = {"input_type": "float32", "output_type": "float32"}
    quantize(graph, scheme, target=target, data=[inputs], **interface)
    assert sqnr(expected, micro.run(graph.module, inputs)[0]) > 35


def forked(gain):
    """The first operand of the join has another reader."""

    def model(g, x):
        y = g.abs(x)
        return g.concatenation(y, g.mul(y, gain), axis=0)

    return trace(model, f32(32))


@pytest.mark.parametrize(("gain", "conversions"), [(1.3, 0), (1.5, 1)])
def test_a_join_shares_its_range_with_an_operand_that_is_nearly_as_wide(gain, conversions):
    graph = forked(gain)
    assert fidelity_on_litert(graph, "int8") > 35
    assert kinds(graph)[1:].count("Quantize") == conversions


def bound(level, x):
    return Value.constant(np.int8(level), DType.INT8, qparam=x.qparam)


# On this grid the levels stand for 0 to 5.1.
NOT_NEGATIVE = {"scale": 0.02, "zero_point": -128}


@pytest.mark.parametrize(
    "clamp",
    [
        lambda g, x: g.relu(x, qparam=x.qparam),
        lambda g, x: g.relu6(x, qparam=x.qparam),
        lambda g, x: g.maximum(bound(-128, x), x, qparam=x.qparam),
        lambda g, x: g.minimum(x, bound(127, x), qparam=x.qparam),
    ],
)
def test_a_clamp_beyond_all_levels_goes(clamp):
    graph = trace(
        lambda g, x: g.reshape(clamp(g, x), [-1]), quantized(DType.INT8, 8, 8, **NOT_NEGATIVE)
    )
    assert_rewrites(
        Pipeline(passes="remove_idle_clamps"), graph, into=["Reshape"], evaluate=run_on_litert
    )


@pytest.mark.parametrize(
    "clamp",
    [
        lambda g, x: g.node(ops.Relu0To1, x, qparam=x.qparam).result,
        lambda g, x: g.relu(x, qparam=QParam(0.01, -128)),
        lambda g, x: g.maximum(x, bound(-127, x), qparam=x.qparam),
        lambda g, x: g.minimum(x, bound(126, x), qparam=x.qparam),
        lambda g, x: g.maximum(x, bound([[-128]] * 2, x), qparam=x.qparam),
        lambda g, x: g.maximum(x, x, qparam=x.qparam),
    ],
    ids=["narrower", "rescaling", "floor", "ceiling", "stretching", "computed"],
)
def test_other_clamps_stay(clamp):
    graph = trace(
        lambda g, x: g.reshape(clamp(g, x), [-1]), quantized(DType.INT8, 8, **NOT_NEGATIVE)
    )
    assert_unchanged(RemoveIdleClamps(), graph)


@pytest.mark.parametrize(
    "clamp", [lambda g, x: g.relu(x), lambda g, x: g.minimum(g.maximum(x, -0.5), 2.0)]
)
def test_quantization_makes_a_clamp_idle_that_could_not_be_fused(clamp):
    graph = trace(lambda g, x: clamp(g, g.sum(x, [1])), f32(64, 4))
    inputs = random_inputs(graph)
    expected = run_on_litert(graph.module, inputs)[0]
    options = {
        "quantize": "int8",
        "data": [inputs],
        "input_type": "float32",
        "output_type": "float32",
    }
    Pipeline(target="litert", options=options).run(graph.module)
    assert kinds(graph) == ["Quantize", "Sum", "Dequantize"]
    assert sqnr(expected, run_on_litert(graph.module, inputs)[0]) > 28


@pytest.mark.parametrize(("epsilon", "floats"), [(1e-10, ["Mul", "Add", "Log"]), (1.0, ["Log"])])
def test_an_epsilon_reaches_a_float_logarithm(micro, epsilon, floats):
    graph = trace(lambda g, x: g.tanh(g.log(g.add(g.mul(x, x), epsilon))), f32(64))
    inputs = [np.linspace(-2, 2, 64, dtype=np.float32)]
    expected = run_on_litert(graph.module, inputs)[0]
    interface = {"input_type": "float32", "output_type": "float32"}
    report = quantize(graph, "int8", target="micro", data=[inputs], **interface)
    assert [fact["operator"] for fact in report.facts["float_operators"]] == floats
    assert sqnr(expected, micro.run(graph.module, inputs)[0]) > 25


@pytest.mark.parametrize("target", ["litert", "micro"])
def test_space_to_batch_pads_with_zeros_on_tflite_micro(micro, target):
    graph = trace(lambda g, x: g.space_to_batch_nd(x, [2, 2], [[1, 1], [0, 2]]), f32(1, 4, 4, 2))
    inputs = [np.abs(randn(1, 4, 4, 2))]
    expected = run_on_litert(graph.module, inputs)[0]
    options = {
        "quantize": "int8",
        "data": [inputs],
        "input_type": "float32",
        "output_type": "float32",
    }
    Pipeline(target=target, options=options).run(graph.module)
    assert sqnr(expected, micro.run(graph.module, inputs)[0]) > 35
