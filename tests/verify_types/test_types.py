import pytest

from circle_core import DType, ModelError, Pipeline, Value
from circle_core.testing import assert_unchanged, f32, randn, trace
from quantizing import quantize, with_ranges

VERIFY = Pipeline(passes="verify_types", skip="inference")


def model(scheme):
    def build(g, x):
        weights, bias = g.constant(randn(3, 4), name="filter"), g.constant(randn(3), name="bias")
        hidden = g.fully_connected(x, weights, bias, name="hidden")
        joined = g.pack(g.sub(hidden, 1.0, name="left"), g.floor(hidden, name="whole"))
        return g.softmax(g.reshape(joined, [6], name="flat"), name="out")

    graph = with_ranges(trace(build, f32(1, 4)))
    quantize(graph, scheme)
    return graph


def faults(graph):
    with pytest.raises(ModelError) as error:
        VERIFY.run(graph.module)
    return error.value.lines[1:]


@pytest.mark.parametrize("scheme", ["uint8", "int16", "int8", "int16x8", "w4"])
def test_sound_models_pass(scheme):
    assert_unchanged(VERIFY, model(scheme))


@pytest.mark.parametrize(
    ("scheme", "name", "change", "says"),
    [
        ("uint8", "hidden", {"scale": 0}, "expected a positive number"),
        ("uint8", "hidden", {"zero_point": 256}, "expected 0 to 255"),
        ("int16", "hidden", {"zero_point": 1}, "zero point 1, expected 0"),
        ("int16", "bias", {"scale": [1e-9] * 3}, "the input's times the filter's"),
        ("uint8", "left", {"scale": 0.5}, "expected those of"),
        ("int8", "flat", {"scale": 0.5}, "expected those of 'pack"),
        ("uint8", "whole", {"scale": 1.5}, "a whole number"),
        ("int8", "out", {"scale": 1 / 255}, "expected 0.00390625 and -128"),
    ],
)
def test_wrong_parameters_are_named(scheme, name, change, says):
    graph = model(scheme)
    value = graph.find(name)
    value.qparam = value.qparam.replace(**change)
    assert any(f"'{name}'" in line and says in line for line in faults(graph))


def test_every_wrong_type_is_reported_in_one_run():
    graph = model("uint8")
    graph.find("bias").dtype = DType.INT64
    graph.find("left").producer.y = Value.constant(1.0, name="one")
    assert faults(graph) == [
        "'bias' of FullyConnected has the type int64, expected int32",
        "'one' of Sub has the type float32, expected uint8",
    ]


def test_integer_arithmetic_wide_paddings_and_a_missing_bias_are_fine():
    def build(g, x):
        padded = g.pad(g.conv2d(x, randn(2, 1, 1, 2)), g.constant([[0, 0]] * 4, DType.INT64))
        batch = g.strided_slice(g.shape(x), [0], [1], [1], shrink_axis_mask=1)
        return g.reshape(padded, g.pack(batch, 8), types=[f32(1, 8)])

    graph = with_ranges(trace(build, f32(1, 2, 2, 2)))
    quantize(graph, "uint8", skip="adapt_operators")
    assert graph.nodes[0].bias is None
    assert_unchanged(VERIFY, graph)


def test_what_one_leaves_untied_is_only_a_warning():
    graph = trace(lambda g, x: g.slice(x, [0], [2], name="part"), f32(4))
    quantize(with_ranges(graph, part=(0, 1)), "uint8", target="rescaling")
    assert ["rescales" in warning for warning in VERIFY.run(graph.module).warnings] == [True]
