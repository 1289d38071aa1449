"""Regions become subgraphs or custom operators, and the rest of the graph keeps its order."""

import random

import pytest

from circle_core import Context, Module, Pass, Region, Target, load, ops, partition, to_bytes
from circle_core.testing import assert_unchanged, f32, kinds, randn, trace
from litert import assert_rewrites, run_on_litert


def on_device(node):
    return isinstance(node, ops.Arithmetic | ops.Random)


class Outline(Pass):
    name = "outline"

    def regions(self, graph):
        return partition(graph, on_device)

    def run_module(self, module):
        edits = []
        for region in self.regions(module.main):
            with self.transaction(*region.nodes) as edit:
                edit.outline(region, ops.StablehloComposite, name="acme.block")
            edits.append(edit)
        return any(edits)


def forked(g, x):
    first = g.add(x, randn(4))
    return [g.tanh(first), g.mul(g.sub(first, x), 2.0)]


def test_an_operator_between_the_members_waits_for_the_region():
    graph = trace(forked, f32(4))
    names = [value.name for value in graph.outputs]
    assert_rewrites(Outline(), graph, into=["StablehloComposite", "Tanh"])
    assert kinds(graph.module.graphs[1]) == ["Add", "Sub", "Mul"]
    assert [value.name for value in graph.outputs] == names


def detour(g, x):
    first = g.add(x, 1.0)
    return g.mul(g.tanh(first), first)


def test_a_detour_over_another_operator_makes_two_regions():
    composite = "StablehloComposite"
    assert_rewrites(Outline(), trace(detour, f32(4)), into=[composite, "Tanh", composite])


def test_a_region_that_cannot_run_without_a_break_is_declined():
    class Whole(Outline):
        def regions(self, graph):
            return [Region(filter(on_device, graph))]

    assert_unchanged(Whole(), trace(detour, f32(4)))


def test_a_target_that_lacks_the_operator_is_left_no_subgraph():
    graph = trace(forked, f32(4))
    target = Target("plain", lacks=[ops.StablehloComposite])
    assert_unchanged(Outline(Context.standalone(target=target)), graph)
    assert len(graph.module.graphs) == 1


def test_side_effects_stay_outside_and_in_their_order():
    def model(g, x):
        size = g.add(g.shape(x), 1)
        first, second = g.random_uniform(size, seed=1), g.random_uniform([2], seed=2)
        return [first, second, g.add(x, 1.0)]

    graph = trace(model, f32(4))
    assert Outline().run_module(graph.module)
    assert [node.seed for node in graph if isinstance(node, ops.Random)] == [1, 2]


def test_a_custom_operator_can_carry_its_region(tmp_path):
    graph, x = trace(forked, f32(4)), randn(4)
    expected = run_on_litert(graph.module, [x])[1]
    (region,) = partition(graph, on_device)
    program = to_bytes(Module([region.extract()]), ".tflite")
    with Outline().transaction(*region.nodes) as edit:
        edit.outline(region, ops.Custom, custom_code="Npu", custom_options=program)
    (tmp_path / "model.tflite").write_bytes(to_bytes(graph.module, ".tflite"))
    saved = load(tmp_path / "model.tflite")
    assert kinds(saved.main) == ["Npu", "Tanh"]
    assert (run_on_litert(saved.main.nodes[0].custom_options, [x])[1] == expected).all()


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_are_outlined_in_full(seed):
    rng = random.Random(seed)

    def model(g, *inputs):
        values = [g.add(*inputs)]
        for _ in range(12):
            operator = rng.choice([g.add, g.sub, g.maximum])
            values.append(operator(rng.choice(values), rng.choice([*inputs, *values])))
        return [value for value in values if not value.users]

    graph = trace(model, f32(3), f32(3))
    assert_rewrites(Outline(), graph)
    assert set(kinds(graph)) <= {"StablehloComposite", "Maximum"}
