"""Passes that replace or extend another."""

from pathlib import Path

import pytest

from circle_core import Pass, Pipeline, Plugin, PluginError, Rewrite, ops
from circle_core.patterns import Relu, var
from circle_core.testing import assert_rewrites, f32, randn, trace

FUSE = "fuse_activation_function"


def idle(name, **declarations):
    return type(name, (Pass,), {"name": name, "run": lambda self, graph: False, **declarations})


def order(registry, **request):
    steps = Pipeline(**request).plan(registry=registry)
    return [each.kind.name for step in steps for each in step.passes]


class ReluAsLeaky(Rewrite):
    name = "relu_as_leaky"
    replaces = FUSE
    pattern = Relu(var("x"))

    def replace(self, build, x):
        return build.leaky_relu(x, alpha=0.0)


def test_a_replacement_runs_in_place_of_the_built_in_pass(registry_of):
    registry = registry_of(mine=[ReluAsLeaky])
    plain, amended = (order(registry, plugins=each) for each in ("default", "default,mine"))
    assert amended == [ReluAsLeaky.name if name == FUSE else name for name in plain]

    graph = trace(lambda g, x: g.relu(g.fully_connected(x, randn(3, 4), randn(3))), f32(1, 4))
    report = Pipeline(plugins="fuse,mine").run(graph.module, registry=registry)
    assert [type(node) for node in graph] == [ops.FullyConnected, ops.LeakyRelu]
    assert report.changes == [ReluAsLeaky.name]


def test_the_example_amends_the_default_run_and_keeps_the_values():
    def build(g, x):
        features = g.relu6(g.conv2d(x, randn(2, 3, 3, 2), randn(2)))
        return g.relu(g.add(g.square(g.abs(g.sub(features, x))), x))

    example = Pipeline(plugins=["default", Path(__file__).parents[2] / "examples/amendments.py"])
    left = ["Conv2D", "SquaredDifference", "Add", "Relu"]
    assert_rewrites(example, trace(build, f32(1, 4, 4, 2)), into=left)


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        ({"plugins": "base"}, "a b c"),
        ({"plugins": "base,mine"}, "a new more c"),
        ({"plugins": "mine"}, ""),
        ({"plugins": "mine", "passes": "b"}, "new more"),
        ({"plugins": "base,mine", "skip": "b"}, "a c"),
        ({"plugins": "base,mine", "skip": "new"}, "a b more c"),
        ({"passes": "new"}, "new"),
    ],
)
def test_an_amendment_runs_when_and_where_its_pass_would(registry_of, request_, expected):
    registry = registry_of(
        installed=False,
        base=[Plugin(), idle("a"), idle("b"), idle("c")],
        mine=[Plugin(), idle("more", extends="b"), idle("new", replaces="b")],
    )
    assert order(registry, **request_) == expected.split()


def test_what_is_declared_of_either_holds_for_both(registry_of):
    registry = registry_of(
        installed=False,
        base=[Plugin(), idle("a", after="new"), idle("b"), idle("c"), idle("d", before="b")],
        mine=[Plugin(), idle("new", replaces="b", after="c")],
    )
    assert order(registry, plugins="base,mine") == ["c", "d", "new", "a"]


def test_a_replacement_may_have_the_name_of_the_pass(registry_of):
    registry = registry_of(mine=[idle(FUSE, replaces=FUSE, repeats=True)])
    steps = Pipeline(plugins="default,mine").plan(registry=registry)
    owners = [each.plugin for step in steps for each in step.passes if FUSE in each.kind.name]
    assert owners == ["mine"]


def test_an_extension_that_runs_once_leaves_the_group_whole(registry_of):
    registry = registry_of(mine=[idle("count", extends=FUSE)])
    plain, amended = (
        [step.name for step in Pipeline(plugins=each).plan(registry=registry)]
        for each in ("fuse", "fuse,mine")
    )
    assert amended == [*plain, "count"]


def test_a_targets_finishing_pass_can_be_replaced(registry_of):
    registry = registry_of(mine=[idle("careless", replaces="protect_reshaped_tensors")])
    names = order(registry, plugins="default,mine", target="litert")
    plain = order(registry, plugins="default", target="litert")
    assert names == [name.replace("protect_reshaped_tensors", "careless") for name in plain]
    assert "careless" in names


def test_a_lossy_replacement_never_runs_by_default(registry_of):
    registry = registry_of(mine=[idle("rough", replaces=FUSE, lossy=True)])
    assert order(registry, plugins="default,mine") == order(registry)


def test_rivals_are_named(registry_of):
    registry = registry_of(one=[idle("x", replaces=FUSE)], two=[idle("y", replaces=FUSE)])
    with pytest.raises(PluginError, match="x of one and y of two replace the same pass"):
        order(registry, plugins="default,one,two")


def test_a_misspelt_pass_is_warned_of(registry_of):
    registry = registry_of(mine=[idle("x", replaces="fuse_prelus")])
    order(registry, plugins="default,mine")
    assert "did you mean 'fuse_prelu'" in registry.warnings[0]
