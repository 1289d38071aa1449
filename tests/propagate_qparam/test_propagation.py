import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, ops
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, kinds, quantized, trace
from quantizing import parameters, quantize, with_ranges

PADDINGS = [[1, 1], [0, 0]]
WIDE = pytest.approx((8 / 255, 128))
NARROW = pytest.approx((2 / 255, 128))


def quantized_for_one(build, scheme="uint8", target="rescaling", **options):
    """Two inputs; the tensor called `wide` has four times the range of all others."""
    graph = with_ranges(trace(build, f32(2, 2), f32(2, 2)), wide=(-4, 4))
    quantize(graph, scheme, target=target, **options)
    return graph


def test_parameters_travel_up_a_chain():
    graph = quantized_for_one(
        lambda g, x, y: g.concatenation(
            g.transpose(g.concatenation(x, x), [1, 0]), y, axis=1, name="wide"
        )
    )
    assert [parameters(value) for value in graph.inputs] == [WIDE, WIDE]


def test_an_input_that_others_read_keeps_its_parameters():
    graph = quantized_for_one(lambda g, x, y: (g.concatenation(x, y, name="wide"), g.abs(x)))
    assert [parameters(value) for value in graph.inputs] == [NARROW, WIDE]
    assert "Quantize" not in kinds(graph)


def test_nothing_travels_across_a_fused_activation():
    graph = quantized_for_one(
        lambda g, x, y: g.concatenation(x, y, activation=Activation.RELU, name="wide")
    )
    assert parameters(graph.inputs[0]) == NARROW


def test_a_constant_is_rounded_to_the_results_grid():
    graph = quantized_for_one(lambda g, x, y: g.concatenation(x, [[2.0, 9.0]], name="wide"))
    assert graph.nodes[0].inputs[1].ints == (192, 255)


@pytest.mark.parametrize("fill", [np.finfo(np.float32).min, -np.inf])
def test_padding_for_a_maximum_follows_the_input(fill):
    graph = quantized_for_one(lambda g, x, y: g.pad_v2(x, PADDINGS, np.float32(fill), name="wide"))
    assert parameters(graph.outputs[0]) == NARROW
    assert graph.nodes[0].constant_values.ints == (0,)


@pytest.mark.parametrize(
    ("build", "scheme"),
    [
        (lambda g, x, y: g.pack(g.tanh(x), y, name="wide"), "uint8"),
        (
            lambda g, x, y: (g.concatenation(g.reshape(x, [2, 2]), y, name="wide"), g.abs(x)),
            "int16",
        ),
        (lambda g, x, y: g.pad_v2(g.logistic(x), PADDINGS, 4.0, name="wide"), "uint8"),
    ],
)
def test_an_input_that_cannot_take_them_gets_a_quantize(build, scheme):
    graph = quantized_for_one(build, scheme)
    joined = graph.find("wide")
    assert joined.producer.operands[0].producer.kind == "Quantize"
    assert parameters(joined.producer.operands[0]) == parameters(joined)


def test_parameters_travel_between_two_operators_of_another_type():
    graph = quantized_for_one(
        lambda g, x, y: g.concatenation(g.abs(x, name="first"), y, name="wide"),
        layers=[{"names": ["first", "wide"], "dtype": "int16"}],
    )
    first = graph.find("first")
    assert parameters(first) == parameters(first.sole_user.result) == pytest.approx((4 / 32767, 0))
    assert first.sole_user.kind == "Concatenation"


@pytest.mark.parametrize(("target", "expected"), [("rescaling", WIDE), ("circle", NARROW)])
def test_a_slice_is_tied_unless_the_target_rescales(target, expected):
    graph = quantized_for_one(
        lambda g, x, y: g.slice(x, [0, 0], [1, 2], name="wide"), target=target
    )
    assert parameters(graph.outputs[0]) == expected


def test_every_result_of_a_split_follows_a_fixed_input():
    graph = quantized_for_one(lambda g, x, y: g.node(ops.Split, 0, g.tanh(x), num_splits=2).results)
    assert [parameters(value) for value in graph.outputs] == [(1 / 128, 128)] * 2


@pytest.mark.parametrize(("tied", "expected"), [(True, (1 / 256, 0)), (False, NARROW)])
def test_a_tied_max_pool_passes_its_parameters_on(tied, expected):
    def build(g, x, y):
        image = g.logistic(g.reshape(x, [1, 2, 2, 1]))
        return g.reshape(g.max_pool2d(image), [4])

    assert parameters(quantized_for_one(build, tie_max_pool=tied).outputs[0]) == expected


def test_a_join_of_very_unequal_ranges_is_warned_of():
    graph = trace(lambda g, boxes, scores: g.concatenation(boxes, scores), f32(4), f32(4))
    report = quantize(with_ranges(graph, 0, 416, input_1=(0, 1)), "int8")
    assert ["'input_1'" in warning for warning in report.warnings] == [True]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("propagate_qparam_backward", (0.5, 1)), ("propagate_qparam_forward", (0.25, 7))],
)
def test_a_pass_says_truthfully_whether_it_changed_anything(name, expected):
    graph = trace(
        lambda g, x: g.reshape(x, [4], qparam=QParam(0.5, 1)),
        quantized(DType.UINT8, 2, 2, scale=0.25, zero_point=7),
    )
    assert Pipeline(passes=name).run(graph.module).changes == [name]
    assert parameters(graph.inputs[0]) == parameters(graph.outputs[0]) == expected
    assert_unchanged(Pipeline(passes=name), graph)
