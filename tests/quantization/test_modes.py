"""The conversions of models that are quantized already."""

import numpy as np
import pytest
from flatbuffers import flexbuffers

from circle_core import CircleError, DType, Pipeline, TensorType, Value, ops
from circle_core.testing import assert_unchanged, f32, kinds, quantized, randn, tensor, trace
from circle_interpreter.api import sqnr
from litert import run_on_litert
from quantizing import parameters, quantize, recipe_model, stream_on_litert, with_ranges

X, FILTER, BIAS = randn(2, 8).clip(-2, 2), randn(4, 8), randn(4)


def apply(graph, name, target="rescaling", **options):
    return Pipeline(passes=name, target=target, options=options).run(graph.module)


def layer(scheme="int8", **options):
    def build(g, x):
        return g.squeeze(g.tanh(g.fully_connected(x, FILTER / 4, BIAS, name="hidden")), name="out")

    graph = trace(build, f32(2, 8))
    quantize(graph, scheme, data=[[X]], **options)
    return graph


def test_fake_quantization_imitates_the_integer_model():
    graph = layer(input_type="float32", output_type="float32")
    (expected,) = run_on_litert(graph.module, [X])
    apply(graph, "fake_quantize")
    assert all(node.result.dtype.is_float or node.kind == "Quantize" for node in graph)
    assert graph.outputs[0].name == "out"
    np.testing.assert_allclose(run_on_litert(graph.module, [X])[0], expected, atol=1e-6)


@pytest.mark.parametrize(("scale", "rounds"), [(0.1, False), (0.5, True)])
def test_fake_quantization_rounds_after_a_move_only_if_the_grid_changes(scale, rounds):
    graph = trace(lambda g, x: g.reshape(x, [4]), quantized(DType.UINT8, 2, 2))
    graph.outputs[0].qparam = graph.outputs[0].qparam.replace(scale=scale)
    apply(graph, "fake_quantize")
    assert kinds(graph) == [
        "Quantize",
        "Dequantize",
        "Reshape",
        *["Quantize", "Dequantize"] * rounds,
    ]
    assert graph.outputs[0].qparam is None


def test_fake_quantization_keeps_a_layer_s_state_from_call_to_call():
    module, stream = recipe_model("lstm"), [[steps] for steps in randn(4, 1, 10, 12)]
    quantize(module.main, "int8", target="litert", data=stream, state="keep")
    (expected,) = stream_on_litert(module, stream)
    apply(module.main, "fake_quantize")
    assert sqnr(expected, stream_on_litert(module, stream)[0]) > 25


def test_fake_quantization_makes_a_cast_give_floats():
    graph = with_ranges(
        trace(lambda g, x: g.cast(x, dtype=DType.FLOAT32), TensorType(DType.INT32, (2,)))
    )
    quantize(graph, "uint8")
    apply(graph, "fake_quantize")
    assert graph.nodes[0].out_data_type is graph.nodes[0].result.dtype is DType.FLOAT32


def test_requantizing_keeps_the_numbers():
    graph = layer(granularity="layer", input_type="float32", output_type="float32")
    graph.inputs.append(unused := quantized(DType.INT8, 1, zero_point=-3))
    (expected,) = run_on_litert(graph.module, [X, np.zeros(1, np.int8)])
    apply(graph, "requantize")
    assert DType.INT8 not in {value.dtype for value in graph.values()}
    assert parameters(unused)[1] == 125
    assert sqnr(expected, run_on_litert(graph.module, [X, np.zeros(1, np.uint8)])[0]) > 35


def test_requantizing_leaves_the_weights_of_a_float_layer():
    assert_unchanged(Pipeline(passes="requantize"), layer("w8"))


@pytest.mark.parametrize(
    "options",
    [{"force_quantparam": "input_0,0.05,3"}, {"copy_quantparam": [("hidden", "input_0")]}],
)
def test_changed_parameters_carry_the_bias_along(options):
    graph = layer()
    node, before = graph.nodes[0], parameters(graph.inputs[0])
    Pipeline(plugins=[], options=options).run(graph.module)
    wanted = (pytest.approx(0.05), 3) if "force_quantparam" in options else parameters(node.result)
    assert parameters(graph.inputs[0]) == wanted != before
    Pipeline(plugins="verify_types").run(graph.module)
    np.testing.assert_allclose(node.bias.qparam.dequantize(node.bias.data), BIAS, atol=1e-3)


def test_an_override_reaches_an_output_and_the_first_result_of_a_split():
    graph = trace(
        lambda g, x: g.node(ops.Split, 0, x, num_splits=2).results, quantized(DType.UINT8, 4)
    )
    first, second = graph.outputs
    untouched = second.qparam
    Pipeline(plugins=[], options={"force_quantparam": [(first.name, 0.25, 7)]}).run(graph.module)
    assert parameters(graph.outputs[0]) == (0.25, 7)
    assert graph.outputs[1].qparam == untouched


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"force_quantparam": [("hiden", 1, 0)]}, "did you mean 'hidden'"),
        ({"force_quantparam": [("hidden", "one", 0)]}, "a scale and a zero point"),
        ({"force_quantparam": [("hidden", 0, 0)]}, "positive"),
        ({"force_quantparam": [("input_0", 1e-20, 0)]}, "overflows"),
        ({"force_quantparam": [("hidden", 1e50, 0)]}, "positive float32"),
        ({"force_quantparam": [("hidden", 1, 1.5)]}, "must be an integer"),
        ({"copy_quantparam": "hidden"}, "two names"),
        ({"copy_quantparam": [3]}, "two names"),
    ],
)
def test_bad_overrides_are_refused(options, says):
    with pytest.raises(CircleError, match=says):
        Pipeline(plugins=[], options=options).run(layer().module)


@pytest.mark.parametrize(
    ("zero_point", "warnings"), [(127, []), (128, ["the zero point 128 of 'out' is no int8"])]
)
def test_a_zero_point_beyond_the_type_is_warned_of(zero_point, warnings):
    options = {"force_quantparam": [("out", 1, zero_point)]}
    assert Pipeline(plugins=[], options=options).run(layer().module).warnings == warnings


def onnx(g, code, data, scale, zero_point, dtype, result, **options):
    data = data if isinstance(data, Value) else Value.constant(data)
    operands = data, np.float32(scale), Value.constant(zero_point, dtype)
    settings = {"custom_code": code, "custom_options": bytes(flexbuffers.Dumps(options))}
    return g.node(ops.Custom, *operands, types=[TensorType(result, data.shape)], **settings).result


def dq(g, data, scale, zero_point, dtype=DType.UINT8, **options):
    return onnx(g, "ONNXDequantizeLinear", data, scale, zero_point, dtype, DType.FLOAT32, **options)


def q_dq(g, data, scale, zero_point=0, dtype=DType.INT16):
    integers = onnx(g, "ONNXQuantizeLinear", data, scale, zero_point, dtype, dtype)
    return dq(g, integers, scale, zero_point, dtype)


def from_onnx(build, *inputs):
    graph = trace(build, *inputs)
    apply(graph, "quantize_onnx_fq_model")
    Pipeline(plugins="verify_types", target="rescaling").run(graph.module)
    return graph


@pytest.mark.parametrize("integer_bias", [False, True])
def test_onnx_layer_runs_with_its_trained_parameters(integer_bias):
    weights = np.rint(FILTER * 30).astype(np.int8)

    def build(g, x):
        filter_ = dq(g, weights, [1 / 30] * 4, [0] * 4, DType.INT8, axis=0)
        bias, step = BIAS, 0.02 / 30
        if integer_bias:
            bias = dq(g, np.rint(BIAS / step).astype(np.int32), [step] * 4, [0] * 4, DType.INT32)
        hidden = g.fully_connected(q_dq(g, x, 0.02, 1, DType.INT8), filter_, bias)
        return q_dq(g, g.reshape(q_dq(g, hidden, 0.1, 0, DType.INT8), [8]), 0.1, 0, DType.INT8)

    graph = from_onnx(build, f32(2, 8))
    assert kinds(graph) == ["FullyConnected", "Reshape"]
    (levels,) = run_on_litert(graph.module, [(np.rint(X / 0.02) + 1).astype(np.int8)])
    assert sqnr((X @ FILTER.T + BIAS).ravel(), levels * 0.1) > 30


@pytest.mark.parametrize(
    ("levels", "zero_point", "dtype"),
    [([0, 15], 8, DType.INT4), ([0, 15], 3, DType.UINT4), ([0, 16], 8, DType.UINT8)],
)
def test_onnx_weights_get_the_narrowest_type_and_keep_their_numbers(levels, zero_point, dtype):
    weights = np.array([levels] * 3, np.uint8)

    def build(g, x):
        return g.fully_connected(x, dq(g, weights, [0.5, 0.25], [zero_point] * 2), None)

    graph = trace(build, f32(1, 2))
    apply(graph, "quantize_onnx_fq_model")
    found = graph.nodes[0].filter
    assert (found.dtype, found.qparam.axis) == (dtype, 1)
    expected = (weights.astype(int) - zero_point) * [0.5, 0.25]
    np.testing.assert_array_equal(found.qparam.dequantize(found.data), expected)


def test_onnx_constants_round_halves_to_even():
    def build(g, x):
        return q_dq(g, g.add(q_dq(g, x, 1.0), q_dq(g, np.float32([0.5, 1.5, -1e9]), 1.0)), 1.0)

    assert from_onnx(build, f32(3)).nodes[0].y.ints == (0, 2, -32767)


@pytest.mark.parametrize(
    ("build", "expected", "scale"),
    [
        (lambda g, x: g.mul(x, x), ["Mul"], 0.25 * 32767),
        (lambda g, x: g.neg(x), ["Neg"], 0.5),
        (
            lambda g, x: g.concatenation(x, q_dq(g, x, 2.0)),
            ["Quantize", "Quantize", "Concatenation"],
            2,
        ),
        (lambda g, x: q_dq(g, g.logistic(x), 0.25), ["Logistic", "Quantize"], 0.25),
        (lambda g, x: q_dq(g, g.mul(x, 3.0), 0.1, 5, DType.UINT8), ["Mul", "Quantize"], 0.1),
        (
            lambda g, x: q_dq(g, g.transpose(x, [1, 0]), 0.1, 5, DType.UINT8),
            ["Quantize", "Transpose"],
            0.1,
        ),
        (lambda g, x: q_dq(g, g.abs(g.sin(x)), 0.1), ["Dequantize", "Sin", "Abs", "Quantize"], 0.1),
    ],
)
def test_onnx_gaps_are_filled_and_trained_parameters_stay(build, expected, scale):
    graph = from_onnx(lambda g, x: build(g, q_dq(g, x, 0.5)), f32(2, 3))
    assert kinds(graph) == expected
    assert parameters(graph.inputs[0]) == (0.5, 0)
    assert parameters(graph.outputs[0])[0] == pytest.approx(scale)


def test_onnx_leaves_a_concatenation_of_integers_alone():
    def build(g, x):
        x = q_dq(g, x, 0.5)
        return g.reshape(x, g.concatenation(g.shape(x), [1]))

    (join,) = (node for node in from_onnx(build, f32(2, 3)) if node.kind == "Concatenation")
    assert (join.operands[1].ints, join.operands[1].qparam) == ((1,), None)


def test_onnx_pair_must_agree():
    def build(g, x):
        return dq(g, onnx(g, "ONNXQuantizeLinear", x, 0.5, 0, DType.UINT8, DType.UINT8), 0.25, 0)

    with pytest.raises(CircleError, match="different parameters"):
        from_onnx(build, f32(2))


def test_onnx_integers_cannot_stand_for_two_sets_of_numbers():
    def read_twice(scale):
        def build(g, x):
            return [g.neg(dq(g, x, each, 0)) for each in (0.5, scale)]

        return from_onnx(build, tensor(DType.UINT8, 2))

    assert parameters(read_twice(0.5).inputs[0]) == (0.5, 0)
    with pytest.raises(CircleError, match="'input_0' is dequantized with different parameters"):
        read_twice(2.0)
