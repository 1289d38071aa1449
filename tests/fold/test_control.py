"""Loops and branches whose course follows from constants."""

import numpy as np
import pytest

from circle_core import Context, DType, Pipeline, Signature, Target, ops
from circle_core.testing import assert_unchanged, f32, i32, kinds, randn, tensor, trace
from circle_fold import control
from litert import assert_rewrites

UNROLL = Pipeline(plugins=["default"], passes=["unroll_while"])
WEIGHTS = randn(3, 3)


def loop(g, condition, body, *values, types=None):
    types = types or [value.type for value in values]
    cond, step = (g.graph.module.add(trace(each, *types)) for each in (condition, body))
    indices = {"cond_subgraph_index": cond, "body_subgraph_index": step}
    return g.node(ops.While, *values, types=types, **indices).results


def recurrence(g, x, steps=4):
    """A recurrent layer as converters write it: a counter, a state, and a table of results."""

    def step(g, i, h, table, x):
        h = g.tanh(g.add(g.fully_connected(h, WEIGHTS, randn(3)), g.gather(x, i)))
        start = g.pack(i, 0, 0)
        return g.add(i, 1), h, g.dynamic_update_slice(table, g.reshape(h, [1, 2, 3]), start), x

    first = map(g.constant, (0, randn(2, 3), np.zeros((4, 2, 3))))
    return loop(g, lambda g, i, *_: g.less(i, steps), step, *first, x)[1:]


def test_a_recurrent_layer_unrolls_without_a_trace_of_its_counter():
    graph = trace(lambda g, x: recurrence(g, x)[:2], f32(4, 2, 3))
    steps = ["Add", "Tanh", *["FullyConnected", "Add", "Tanh"] * 3]
    assert_rewrites(UNROLL, graph, into=["Unpack", *steps, "Pack"])
    assert len(graph.module.graphs) == 1
    assert len({node.filter for node in graph if isinstance(node, ops.FullyConnected)}) == 1


@pytest.mark.parametrize("steps", [0, 1, 3])
def test_every_result_may_be_an_output(steps):
    graph = trace(lambda g, x: recurrence(g, x, steps), f32(4, 2, 3))
    assert_rewrites(Pipeline(passes=["unroll_while"]), graph)
    assert "While" not in kinds(graph)


def test_only_a_target_without_loops_unrolls_unasked():
    graph = trace(recurrence, f32(4, 2, 3))
    for target in ("litert", "xnnpack"):
        Pipeline(target=target).run(graph.module)
        assert "While" in kinds(graph)
    plain = Target("plain", lacks=[ops.While, ops.Less], static_shapes=True)
    assert_rewrites(control.UnrollWhile(Context.standalone(target=plain)), graph)
    assert all(map(plain.supports, graph))


def doubling(g, x, goes_on):
    return loop(g, goes_on, lambda g, i, x: (g.add(i, 1), g.add(x, x)), g.constant(0), x)[1]


def test_a_loop_that_the_data_end_stays():
    def goes_on(g, i, x):
        return g.logical_and(g.less(i, 5), g.less(g.sum(g.abs(x), [0]), 20.0))

    assert_unchanged(UNROLL, trace(lambda g, x: doubling(g, x, goes_on), f32(2)))


def test_an_endless_loop_stays(monkeypatch):
    monkeypatch.setattr(control, "MAX_OPERATORS", 50)
    graph = trace(lambda g, x: doubling(g, x, lambda g, i, x: g.less(-1, i)), f32(2))
    assert_unchanged(UNROLL, graph)


def test_a_tensor_that_grows_in_the_loop_gets_its_size():
    def model(g, x):
        def grow(g, i, x):
            return g.add(i, 1), g.concatenation(x, g.neg(x))

        types = [i32(), f32(None)]
        return g.abs(loop(g, lambda g, i, x: g.less(i, 2), grow, g.constant(0), x, types=types)[1])

    graph = trace(model, f32(3))
    assert_rewrites(UNROLL, graph)
    assert graph.outputs[0].shape == (12,)


def test_nested_loops_unroll_and_other_signatures_keep_their_subgraphs():
    def model(g, x):
        module = g.graph.module
        types = [i32(), x.type]
        inner = module.add(trace(lambda g, i, x: (g.add(i, 1), g.sin(x)), *types))

        def call(g, x, body):
            cond = module.add(trace(lambda g, i, x: g.less(i, 2), *types))
            indices = {"cond_subgraph_index": cond, "body_subgraph_index": body}
            return g.node(ops.While, 0, x, types=types, **indices).results[1]

        return call(
            g, x, module.add(trace(lambda g, i, x: (g.add(i, 1), call(g, x, inner)), *types))
        )

    graph = trace(model, f32(2))
    module = graph.module
    other = trace(lambda g, x: doubling(g, x, lambda g, i, x: g.less(g.sum(x, [0]), 9.0)), f32(2))
    index, *callees = map(module.add, list(other.module.graphs))
    other.nodes[0].cond_subgraph_index, other.nodes[0].body_subgraph_index = callees
    module.signatures = [Signature("other", index, {"x": 0}, {"y": 0})]
    assert_rewrites(UNROLL, graph, into=["Sin"] * 4)
    assert module.graphs[module.signatures[0].graph] is other
    assert [kinds(module.graphs[n]) for n in other.nodes[0].callees()] == [
        ["Sum", "Less"],
        ["Add"] * 2,
    ]


def branches(g, condition, x):
    then, otherwise = (
        g.graph.module.add(trace(f, x.type)) for f in (lambda g, x: g.sin(x), lambda g, x: x)
    )
    indices = {"then_subgraph_index": then, "else_subgraph_index": otherwise}
    return g.node(ops.If, condition, x, types=[x.type], **indices).result


@pytest.mark.parametrize(("truth", "into"), [(True, ["Sin"]), (False, ["Reshape"])])
def test_a_constant_condition_picks_its_branch(truth, into):
    graph = trace(lambda g, x: branches(g, truth, x), f32(2))
    assert_rewrites(Pipeline(), graph, into=into)
    assert len(graph.module.graphs) == 1
    assert_unchanged(Pipeline(), trace(branches, tensor(DType.BOOL), f32(2)))
