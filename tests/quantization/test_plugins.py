"""The stages as plugins: their order, each by itself, and what a stranger can add."""

from types import SimpleNamespace

import numpy as np
import pytest

from circle_core import (
    CircleError,
    DType,
    Pass,
    Pipeline,
    Plugin,
    Registry,
    TensorType,
    hookimpl,
    operand,
    ops,
)
from circle_core.testing import f32, kinds, randn, trace
from circle_quantization.api import Encoding, Rule, Scheme, Tie
from quantizing import parameters, quantize, with_ranges

STAGES = [
    "quantize_activations", "propagate_qparam_backward", "quantize_constants",
    "quantize_special_activations", "propagate_qparam_forward", "reconcile_qparams",
    "quantize_weights", "quantize_biases", "set_interface_types", "verify_granularity",
    "verify_types",
]  # fmt: skip


def plugin(**hooks):
    return SimpleNamespace(**{name: hookimpl(hook) for name, hook in hooks.items()})


def planned(pipeline, **settings):
    return [each.kind.name for step in pipeline.plan(**settings) for each in step.passes]


def model():
    def build(g, x):
        hidden = g.fully_connected(x, randn(4, 8), randn(4))
        return g.reshape(g.logistic(g.add(hidden, randn(4))), [4, 1])

    return trace(build, f32(1, 8))


def test_a_strangers_pass_slots_in_between_two_stages():
    class Between(Pass):
        name = "between"
        after = ("propagate_qparam_backward",)
        before = ("quantize_special_activations",)

    stranger = plugin(
        circle_plugin=lambda: Plugin(requires=["quantization"], default=True),
        circle_passes=lambda: [Between],
    )
    order = planned(Pipeline(options={"quantize": "int8"}), registry=Registry({"other": stranger}))
    assert [name for name in order if name in STAGES] == STAGES
    assert order.index(STAGES[1]) < order.index("between") < order.index(STAGES[3])


def test_no_stage_runs_unasked():
    assert not set(STAGES) & set(planned(Pipeline()))


def test_the_plugins_one_by_one_give_what_they_give_together():
    together, apart = with_ranges(model()), with_ranges(model())
    quantize(together, "int8")
    for name in ("quantize_activation", "propagate_qparam", "quantize_weights", "verify_types"):
        assert str(apart) != str(together) or name == "verify_types"
        Pipeline(plugins=name, options={"quantize": "int8"}).run(apart.module)
    assert str(apart) == str(together)


@pytest.mark.parametrize(
    ("name", "scheme", "says"),
    [
        ("quantize_activation", None, "--quantize"),
        ("quantize_activation", "int8", "--data"),
        ("propagate_qparam", None, "quantize_activation"),
        ("quantize_weights", None, "--quantize"),
        ("quantize_weights", "int8", "quantize_activation"),
        ("verify_granularity", None, "this one is float"),
        ("verify_types", None, "this one is float"),
        ("quantize_weights", "int7", "did you mean"),
    ],
)
def test_a_plugin_by_itself_says_what_is_missing(name, scheme, says):
    with pytest.raises(CircleError, match=says):
        Pipeline(plugins=name, options={"quantize": scheme}).run(model().module)


def test_a_quantized_model_is_not_quantized_again():
    graph = with_ranges(model())
    quantize(graph, "int8")
    with pytest.raises(CircleError, match="quantized already"):
        quantize(graph, "int8")


class Shuffle(ops.DeclaredCustom):
    input = operand()


class PowerOfTwo(Encoding):
    def scale(self, low, high):
        return 2 ** np.ceil(np.log2(super().scale(low, high)))


@pytest.mark.parametrize("has_rule", [True, False])
def test_a_vendor_adds_a_scheme_and_a_rule(has_rule):
    encoding = PowerOfTwo(DType.INT8, symmetric=True)
    vendor = plugin(
        circle_plugin=lambda: Plugin(requires=["quantization"], default=True),
        circle_schemes=lambda: [Scheme(name="pot8", activations=encoding, weights=encoding)],
        circle_quantization_rules=lambda: {Shuffle: Rule(tie=Tie.FORWARD)} if has_rule else {},
    )

    def build(g, x):
        hidden = g.fully_connected(x, randn(4, 8), randn(4), name="hidden")
        return g.node(Shuffle, hidden, types=[TensorType(DType.FLOAT32, (1, 4))]).result

    graph = with_ranges(trace(build, f32(1, 8)), hidden=(-3, 2))
    Pipeline(options={"quantize": "pot8"}).run(graph.module, registry=Registry({"npu": vendor}))
    scales = [scale for value in graph.values() if value.qparam for scale in value.qparam.scale]
    assert all(np.log2(scale).is_integer() for scale in scales)
    if has_rule:
        assert kinds(graph) == ["FullyConnected", "Shuffle"]
        assert parameters(graph.outputs[0]) == (1 / 32, 0)
    else:
        assert kinds(graph) == ["FullyConnected", "Dequantize", "Shuffle", "Quantize"]
