import numpy as np
import pytest

from circle_core import CircleError, DType, QParam, ops
from circle_core.ops import Activation
from circle_core.testing import f32, i32, kinds, randn, trace
from circle_interpreter.api import sqnr
from litert import run_on_litert
from quantizing import fidelity_on_litert, parameters, quantize, stream_on_litert, with_ranges


def int16(*names):
    return [{"names": list(names), "dtype": "int16"}]


@pytest.mark.parametrize(
    ("build", "scheme", "expected"),
    [
        (lambda g, x: g.logistic(x), "uint8", (1 / 256, 0)),
        (lambda g, x: g.tanh(x), "uint8", (1 / 128, 128)),
        (lambda g, x: g.add(x, x, activation=Activation.TANH), "int16", (1 / 32768, 0)),
        (lambda g, x: g.softmax(x), "uint8", (1 / 255, 0)),
        (lambda g, x: g.softmax(x), "int8", (1 / 256, -128)),
        (lambda g, x: g.log_softmax(x), "int8", (1 / 16, 127)),
        (lambda g, x: g.log_softmax(x), "uint8", (370 / 255, 0)),
        (lambda g, x: g.floor(x), "uint8", (2, 0)),  # a scale of 1 would stop at 255
        (lambda g, x: g.ceil(x), "int16", (1, 0)),
    ],
)
def test_special_parameters(build, scheme, expected):
    graph = with_ranges(trace(build, f32(4)), 0, 370)
    quantize(graph, scheme)
    assert parameters(graph.outputs[0]) == pytest.approx(expected)


@pytest.mark.parametrize(("divisor", "warns"), [(0.5, True), (3.0, False)])
def test_a_remainder_with_fractions_is_warned_of(divisor, warns):
    report = quantize(with_ranges(trace(lambda g, x: g.floor_mod(x, divisor), f32(4))), "uint8")
    assert any("FloorMod" in warning for warning in report.warnings) == warns


@pytest.mark.parametrize(("high", "warns"), [(0.001, True), (0.01, False), (0, False)])
def test_a_range_under_the_floor_is_warned_of(high, warns):
    report = quantize(
        with_ranges(trace(lambda g, x: g.abs(x), f32(4)), 0, high),
        "uint8",
        skip="widen_vanishing_ranges",
    )
    assert ["the least scale" in warning for warning in report.warnings] == [True] * warns


def test_a_conversion_keeps_the_parameters_of_its_origin():
    graph = trace(lambda g, x: g.abs(g.reshape(g.tanh(x), [2, 2]), name="wide"), f32(4))
    quantize(with_ranges(graph, -0.5, 0.5), "uint8", layers=int16("wide"))
    assert kinds(graph) == ["Tanh", "Reshape", "Quantize", "Abs", "Quantize"]
    assert parameters(graph.nodes[2].result) == (1 / 32768, 0)


def test_one_tensor_as_both_operands_is_converted_there_and_back():
    graph = trace(lambda g, x: g.abs(g.mul(x, x, name="square")), f32(4))
    quantize(with_ranges(graph), "uint8", layers=int16("square"))
    assert kinds(graph) == ["Quantize", "Mul", "Quantize", "Abs"]


def test_an_operator_without_a_kernel_stays_float_and_is_named():
    graph = trace(lambda g, x: g.abs(g.cos(g.sin(g.abs(x), name="wave"))), f32(4))
    report = quantize(with_ranges(graph), "int8")
    assert kinds(graph) == ["Abs", "Dequantize", "Sin", "Cos", "Quantize", "Abs"]
    assert "Sin stays float (no int8 kernel): 'wave'" in report.notes


def test_an_operator_without_a_finite_range_stays_float():
    graph = trace(lambda g, x: g.tanh(g.exp(x, name="huge")), f32(4))
    report = quantize(with_ranges(graph, huge=(0, np.inf)), "int8")
    assert kinds(graph) == ["Dequantize", "Exp", "Tanh", "Quantize"]
    assert {each["reason"] for each in report.facts["float_operators"]} == {"no range"}


def test_a_cast_reads_real_numbers_and_may_give_levels():
    graph = trace(lambda g, x: g.cast(g.cast(x, dtype=DType.BOOL), dtype=DType.FLOAT32), f32(4))
    quantize(with_ranges(graph), "uint8")
    assert kinds(graph) == ["Dequantize", "Cast", "Cast"]
    assert graph.nodes[2].out_data_type is graph.outputs[0].dtype is DType.UINT8


def test_any_operator_may_have_constants():
    def build(g, x):
        return g.reverse_v2(g.squared_difference(x, randn(4)), [0]), g.constant(randn(2))

    graph = with_ranges(trace(build, f32(4)))
    quantize(graph, "uint8")
    assert graph.nodes[0].y.dtype is graph.outputs[1].dtype is DType.UINT8
    assert graph.nodes[1].axis.dtype is DType.INT32


def test_a_computed_filter_is_an_activation_for_one():
    graph = with_ranges(
        trace(lambda g, x, y: g.fully_connected(x, y, randn(3)), f32(2, 4), f32(3, 4))
    )
    quantize(graph, "uint8", granularity="channel")
    assert [value.dtype for value in graph.nodes[0].operands] == [DType.UINT8] * 2 + [DType.INT32]


def two_in_two_out():
    def build(g, x, ids, unused):
        return g.tanh(g.gather(x, ids), name="out"), g.add(ids, 1, name="next")

    return with_ranges(trace(build, f32(4), i32(2), f32(1)))


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int16"])
def test_the_interface_keeps_its_names_in_any_type(dtype):
    graph = two_in_two_out()
    quantize(graph, "int8", input_type=dtype, output_type=f"{dtype.upper()}, int32")
    interface = [*graph.inputs, *graph.outputs]
    assert [value.name for value in interface] == ["input_0", "input_1", "input_2", "out", "next"]
    assert [str(value.dtype) for value in interface] == [dtype, "int32", dtype, dtype, "int32"]
    assert (graph.inputs[0].qparam is None) == (dtype == "float32")
    x, ids = np.array([-0.9, 0.1, 0.5, 0.8], np.float32), np.array([3, 0])
    ((out,), (following,)) = stream_on_litert(graph.module, [[x, ids, np.zeros(1)]])
    np.testing.assert_allclose(out, np.tanh(x[ids]), atol=0.02)
    assert following.tolist() == [4, 1]


@pytest.mark.parametrize(
    ("types", "says"),
    [
        ("uint8,int32", "2 types for 3"),
        ("uint8,uint8,uint8", "int32 'input_1'"),
        ("flaot32", "float32"),
    ],
)
def test_bad_interface_types_are_refused(types, says):
    with pytest.raises(CircleError, match=says):
        quantize(two_in_two_out(), "uint8", input_type=types)


@pytest.mark.parametrize(
    ("dtype", "warnings"),
    [("float32", []), ("int8", ["w8 changes the type of no input or output"])],
)
def test_an_integer_interface_needs_integer_activations(dtype, warnings):
    assert quantize(two_in_two_out(), "w8", input_type=dtype).warnings == warnings


def test_wide_operators_at_the_ends_meet_a_float_interface_directly():
    graph = with_ranges(trace(lambda g, x: g.abs(x, name="only"), f32(4)))
    quantize(graph, "uint8", layers=int16("only"), input_type="float32", output_type="float32")
    assert [str(node.result.dtype) for node in graph] == ["int16", "int16", "float32"]


@pytest.mark.parametrize("keep", [True, False])
def test_ranges_are_erased_unless_asked_for(keep):
    graph = with_ranges(trace(lambda g, x: g.abs(x), f32(4)))
    quantize(graph, "uint8", keep_ranges=keep)
    assert graph.outputs[0].qparam.max == ((1.0,) if keep else ())


def test_a_called_subgraph_is_quantized_behind_a_float_interface():
    def build(g, x, y):
        branches = {"then_subgraph_index": 1, "else_subgraph_index": 1}
        return g.abs(g.node(ops.If, [True], g.add(x, y), types=[f32(8)], **branches).result)

    graph = trace(build, f32(8), f32(8))
    branch = trace(lambda g, x: g.mul(x, randn(8), name="inner"), f32(8))
    graph.module.add(branch)
    options = {"layers": int16("inner"), "input_type": "float32,float32"}
    assert fidelity_on_litert(graph, "int8", **options) > 30
    assert [str(node.result.dtype) for node in branch] == ["int16", "int16", "float32"]


def test_a_dynamic_batch_survives():
    graph = trace(lambda g, x: g.sin(g.fully_connected(x, randn(3, 4) / 4, None)), f32(None, 4))
    inputs = [randn(3, 4)]
    (expected,) = run_on_litert(graph.module, inputs)
    quantize(graph, "int8", data=[inputs], input_type="float32", output_type="float32")
    assert graph.outputs[0].shape == (None, 3)
    assert sqnr(expected, run_on_litert(graph.module, inputs)[0]) > 30


def test_an_input_that_is_an_output_passes_a_float_interface_untouched():
    graph = with_ranges(trace(lambda g, x: (g.abs(x), x), f32(4)))
    quantize(graph, "int8", input_type="float32", output_type="float32")
    assert graph.outputs[1] is graph.inputs[0]


def test_the_models_own_rounding_stays():
    def build(g, x):
        coarse = g.quantize(g.abs(x), dtype=DType.INT8, qparam=QParam(1, 0))
        return g.mul(g.dequantize(coarse), 2.0)

    graph = trace(build, f32(8))
    assert fidelity_on_litert(graph, "int16x8") > 60
    assert kinds(graph) == ["Quantize", "Abs", "Quantize", "Quantize", "Mul", "Dequantize"]


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
@pytest.mark.parametrize(
    "dead",
    [
        lambda g, x: g.sub(x, x),
        lambda g, x: g.squared_difference(x, x),
        lambda g, x: g.hard_swish(g.sub(x, 99.0)),
        lambda g, x: g.minimum(g.add(g.mul(x, 999.0), 9999.0), 0.0),
        lambda g, x: g.add(
            zeros := g.slice(g.pad(g.mul(x, 999.0), [[0, 0], [8, 0]]), [0, 0], [1, 8]), zeros
        ),
        lambda g, x: g.add(shut := g.logistic(g.sub(x, 25.0)), shut),
        lambda g, x: g.add(g.sub(x, x), 1e-7),
        lambda g, x: g.add(x, -99.0, activation=Activation.RELU),
        lambda g, x: g.fully_connected(
            x, randn(8, 8), np.full(8, -99.0), activation=Activation.RELU
        ),
    ],
)
def test_a_result_that_vanishes_does_not_stop_litert(dead, scheme):
    graph = trace(lambda g, x: g.softmax(dead(g, x)), f32(1, 8))
    assert fidelity_on_litert(graph, scheme) > 30


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
@pytest.mark.parametrize(
    "move", [lambda g, x: g.reshape(x, [2, 4]), lambda g, x: g.concatenation(x, x)]
)
def test_a_widened_range_survives_backward_propagation(move, scheme):
    graph = trace(lambda g, x: move(g, g.sub(x, x)), f32(8))
    assert fidelity_on_litert(graph, scheme, [999 * randn(8)]) == np.inf


@pytest.mark.parametrize("clamp", ["relu", "relu6"])
def test_a_clamp_that_cuts_everything_gives_zeros(clamp):
    graph, x = trace(lambda g, x: getattr(g, clamp)(x), f32(64)), -30 * np.abs(randn(64))
    assert fidelity_on_litert(graph, "int16x8", [x]) == np.inf


@pytest.mark.parametrize(
    ("scheme", "build", "size", "stays_float"),
    [
        ("int8", lambda g, x: g.less(x, g.neg(x)), 1, False),
        ("int8", lambda g, x: g.less(x, g.neg(x)), 1e3, True),
        ("int8", lambda g, x: g.less(x, g.neg(x)), 1e-4, True),
        ("int8", lambda g, x: g.less(x, 900.0), 50, True),
        ("int16x8", lambda g, x: g.tanh(x), 1e3, False),
        ("int16x8", lambda g, x: g.tanh(x), 1e6, True),
        ("int16x8", lambda g, x: g.logistic(x), 1e6, True),
    ],
)
def test_a_kernel_gets_no_scale_that_it_miscomputes(scheme, build, size, stays_float):
    graph, x = trace(build, f32(8)), np.linspace(-size, size, 8, dtype=np.float32)
    assert fidelity_on_litert(graph, scheme, [x]) > 60
    (node,) = (node for node in graph if node.kind in ("Less", "Tanh", "Logistic"))
    assert node.operands[0].dtype.is_float == stays_float


def test_a_conversion_that_was_merged_away_is_not_used_again():
    def build(g, x):
        real = g.abs(x)
        return g.quantize(real, dtype=DType.INT8, qparam=QParam(0.5, 0, min=-64, max=64)), real

    graph = trace(build, f32(8))
    assert fidelity_on_litert(graph, "int8") > 20
    assert [value.dtype for value in graph.outputs] == [DType.INT8, DType.FLOAT32]
