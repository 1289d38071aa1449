"""Order by phase and by need, and analyses that go stale."""

from circle_core import Context, Pass, Phase, Pipeline, Plugin
from circle_core.testing import f32, trace


def idle(name, **facts):
    return type(name, (Pass,), {"name": name, "run": lambda self, graph: False, **facts})


def names(pipeline, registry=None):
    return [each.kind.name for step in pipeline.plan(registry=registry) for each in step.passes]


def test_phases_order_passes_whatever_their_plugins_order(registry_of):
    registry = registry_of(
        installed=False,
        a=[Plugin(phase=Phase.VERIFY), idle("judge"), idle("ready", phase=Phase.PREPARE)],
        b=[
            Plugin(phase=Phase.LOWER),
            idle("user", needs="table"),
            idle("stubborn", before="ready"),
        ],
        c=[Plugin(phase=Phase.LOWER), idle("maker", provides="table")],
    )
    assert names(Pipeline(plugins="a,b,c"), registry) == [
        "stubborn",
        "ready",
        "maker",
        "user",
        "judge",
    ]


def test_a_strangers_pass_that_needs_ranges_gets_them(registry_of):
    registry = registry_of(a=[Plugin(phase=Phase.QUANTIZE), idle("mine", needs="ranges")])
    planned = names(Pipeline(plugins="a", options={"data": "samples.npz"}), registry)
    assert planned.index("record_minmax") < planned.index("mine")
    assert "record_minmax" not in names(Pipeline(options={"data": "samples.npz"}))


def test_accuracy_stands_for_its_four_plugins(registry_of):
    options = {"quantize": "int8", "data": "samples.npz", "effort": "high"}
    registry = registry_of(
        a=[Plugin(after="accuracy"), idle("late"), idle("early", before="accuracy")]
    )
    planned = names(Pipeline(plugins="default,a", options=options), registry)
    assert (
        planned.index("early")
        < planned.index("equalize")
        < planned.index("gptq")
        < planned.index("late")
    )
    assert not {"equalize", "gptq"} & {*names(Pipeline(skip="accuracy", options=options))}


def test_an_analysis_is_computed_once_for_each_state_of_the_graph():
    graph, context, calls = trace(lambda g, x: g.neg(x), f32(2)), Context.standalone(), []

    def size(subject):
        calls.append(len(subject))
        return len(subject)

    assert context.analysis(size, graph) == context.analysis(size, graph) == 1
    context.builder(graph).abs(graph.inputs[0])
    assert context.analysis(size, graph) == 2
    assert calls == [1, 2]


def test_following_a_plugin_does_not_wait_for_its_passes_of_a_later_phase(registry_of):
    registry = registry_of(
        installed=False,
        a=[Plugin(phase=Phase.OPTIMISE), idle("main"), idle("last", phase=Phase.FINISH)],
        b=[Plugin(phase=Phase.LOWER), idle("lowering")],
        c=[Plugin(after="a", before="b"), idle("by_plugin")],
        d=[Plugin(), idle("by_pass", after="a", before="b")],
    )
    planned = names(Pipeline(plugins="a,b,c,d"), registry)
    assert planned == ["main", "by_plugin", "by_pass", "lowering", "last"]
