import pytest

from circle_core import Pipeline
from circle_core.testing import (
    assert_rewrites,
    assert_unchanged,
    f32,
    kinds,
    randn,
    random_inputs,
    trace,
)
from circle_memory.arena import PLAN

FOR_THE_NPU = Pipeline(plugins=["ethos_u"], target="ethos-u")


def quantize(graph):
    options = {"quantize": "int8", "data": [random_inputs(graph)]}
    return Pipeline(target="ethos-u", options=options).run(graph.module)


def test_a_model_of_awkward_forms_runs_wholly_on_the_npu(vela):
    def model(g, x):
        y = g.depthwise_conv2d(x, randn(1, 3, 3, 4), randn(4), stride_h=4, stride_w=4)
        y = g.depth_to_space(g.tile(g.square(y), [1, 1, 2, 1]), block_size=2)
        return g.resize_nearest_neighbor(g.div(y, randn(1)), [12, 24])

    graph = trace(model, f32(None, 8, 8, 4))
    assert quantize(graph).facts["cpu_operators"] == []
    assert vela.run(graph.module, []) == []


def test_a_mean_over_channels_keeps_the_view_that_puts_it_on_the_npu(vela):
    graph = trace(lambda g, x: g.sub(x, g.mean(x, [3], keep_dims=True)), f32(1, 3, 3, 4))
    quantize(graph)
    assert vela.run(graph.module, []) == []


def test_the_summary_lists_what_vela_leaves_to_the_cpu(vela):
    graph = trace(lambda g, x: g.select_v2(g.less(x, 0.5), g.sin(x), g.tanh(x)), f32(1, 8))
    report = quantize(graph)
    listed = [fact["operator"] for fact in report.facts["cpu_operators"]]
    assert sorted(listed) == sorted(vela.run(graph.module, []))
    assert "Vela will leave 1 Sin to the CPU: no kernel" in report.notes


def test_a_float_model_is_told_to_be_quantized():
    report = Pipeline(target="ethos-u").run(trace(lambda g, x: g.tanh(x), f32(4)).module)
    assert "the NPU takes no float operator: add --quantize int8" in report.notes


@pytest.mark.parametrize(("code", "stays"), [("Mine", False), ("ethos-u", True)])
def test_a_plan_of_the_arena_goes_unless_vela_has_made_it(code, stays):
    module = trace(lambda g, x: g.custom(x, custom_code=code, types=[x.type]), f32(4)).module
    module.metadata = [("other", b"kept"), (PLAN, bytes(20))]
    Pipeline(target="ethos-u").run(module)
    assert list(dict(module.metadata)) == ["other", *[PLAN] * stays]
    assert PLAN not in module.derived_metadata


@pytest.mark.parametrize(
    "layer",
    [
        lambda g, x: g.fully_connected(x, randn(2, 4), randn(2)),
        lambda g, x: g.fully_connected(x, randn(2, 4), None),
        lambda g, x: g.conv2d(x, randn(2, 1, 1, 4), randn(2)),
    ],
)
def test_a_softmax_of_two_classes_becomes_a_logistic(layer):
    graph = trace(lambda g, x: g.softmax(layer(g, x), beta=0.5), f32(1, 2, 2, 4))
    assert_rewrites(FOR_THE_NPU, graph)
    assert kinds(graph)[-1] == "Logistic"


@pytest.mark.parametrize(
    "layer",
    [
        lambda g, x: g.fully_connected(x, randn(3, 4), randn(3)),
        lambda g, x: g.fully_connected(x, randn(2, 4), randn(2), activation="RELU"),
        lambda g, x: g.conv2d(x, randn(2, 1, 1, 2), randn(2)),
    ],
    ids=["three classes", "clamped", "groups"],
)
def test_other_softmaxes_stay(layer):
    assert_unchanged(FOR_THE_NPU, trace(lambda g, x: g.softmax(layer(g, x)), f32(1, 2, 2, 4)))
