import pytest

from circle_core import DType, ModelError, Pipeline, QParam
from circle_core.testing import assert_unchanged, f32, randn, tensor, trace
from quantizing import quantize, with_ranges


def model(granularity, scheme="uint8"):
    def build(g, x):
        weights, bias = (
            g.constant(randn(1, 2, 2, 3), name="filter"),
            g.constant(randn(3), name="bias"),
        )
        hidden = g.depthwise_conv2d(x, weights, bias, name="hidden")
        return g.sub(g.prelu(hidden, g.constant(randn(3), name="alpha")), x, name="out")

    graph = with_ranges(trace(build, f32(1, 4, 4, 3)))
    quantize(graph, scheme, granularity=granularity)
    return graph


def verifier(granularity=None):
    return Pipeline(plugins="verify_granularity", options={"granularity": granularity})


def faulty(graph, granularity):
    with pytest.raises(ModelError) as error:
        verifier(granularity).run(graph.module)
    return [line.split("'")[1] for line in error.value.lines[1:]]


@pytest.mark.parametrize(
    ("scheme", "granularity"),
    [("uint8", "channel"), ("uint8", "layer"), ("int8", "channel"), ("w16", "channel")],
)
def test_sound_models_pass(scheme, granularity):
    assert_unchanged(verifier(granularity), model(granularity, scheme))
    assert_unchanged(verifier(), model(granularity, scheme))


@pytest.mark.parametrize(("made", "checked"), [("channel", "layer"), ("layer", "channel")])
def test_every_fault_is_reported_in_one_run(made, checked):
    assert faulty(model(made), checked) == ["filter", "bias", "alpha"]


@pytest.mark.parametrize(
    ("name", "qparam"),
    [
        ("input_0", None),
        ("hidden", QParam([1, 1, 1], [0, 0, 0], 3)),
        ("out", QParam(1)),
        ("filter", QParam([1, 1, 1], [0, 0, 0], 0)),
        ("bias", None),
    ],
)
def test_a_spoilt_tensor_is_named(name, qparam):
    graph = model("channel")
    graph.find(name).qparam = qparam
    assert faulty(graph, "channel") == [name]


def test_a_fault_says_what_was_found_and_expected():
    with pytest.raises(
        ModelError, match="has one scale and one zero point, expected 3 of each, along axis 3"
    ):
        verifier("channel").run(model("layer").module)


def test_plain_integers_need_no_parameters():
    def build(g, image):
        return g.abs(g.cast(g.reshape(image, [4]), dtype=DType.FLOAT32))

    graph = with_ranges(trace(build, tensor(DType.UINT8, 2, 2)))
    quantize(graph, "uint8")
    assert_unchanged(verifier("channel"), graph)
