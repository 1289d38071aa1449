"""Operators that look idle and are not, and graphs that are unusually wide or deep."""

import numpy as np
import pytest

from circle_core import DType, Pipeline, Value, ops
from circle_core.testing import assert_unchanged, f32, i32, kinds, randn, trace
from litert import assert_rewrites, run_on_litert


@pytest.mark.parametrize(
    "copy",
    [lambda g, v: g.mul(v, 1), lambda g, v: g.reshape(v, [1, 3]), lambda g, v: g.neg(g.neg(v))],
)
def test_a_copy_of_the_state_keeps_the_state_from_before_the_step(copy):
    def model(g, x):
        state = Value(DType.FLOAT32, (1, 3), "state", is_variable=True)
        old = copy(g, state)
        return g.sub(g.rnn(x, randn(3, 2), randn(3, 3), randn(3), state), old)

    assert_unchanged(Pipeline(), trace(model, f32(1, 2)))


def test_a_fused_relu_on_integers_does_not_become_an_operator():
    graph = trace(lambda g, x: g.neg(g.add(x, 0, activation=ops.Activation.RELU)), i32(4))
    assert_unchanged(Pipeline(), graph)


@pytest.mark.parametrize("resize", [ops.ResizeNearestNeighbor, ops.ResizeBilinear])
def test_a_resize_with_both_flags_shifts_the_picture(resize):
    def model(**flags):
        return trace(lambda g, x: g.neg(g.node(resize, x, [3, 3], **flags).result), f32(1, 3, 3, 1))

    assert_unchanged(Pipeline(), model(align_corners=True, half_pixel_centers=True))
    assert_rewrites(Pipeline(), model(half_pixel_centers=True), into=["Neg"])


def test_a_floor_division_folds_unless_its_precision_decides_the_result():
    def model(divisor):
        return trace(lambda g, x: g.add(x, g.floor_div([1.0, 6.0], divisor)), f32(2))

    assert_unchanged(Pipeline(), model(0.1))
    assert_rewrites(Pipeline(), model(0.35), into=["Add"])


@pytest.mark.parametrize(
    "views",
    [
        lambda g, x: g.reshape(g.reshape(x, [-1, 6]), [-1, 3, 2]),
        lambda g, x: g.reshape(g.expand_dims(x, 1), [-1, 3, 2]),
        lambda g, x: g.reshape(g.tanh(g.reshape(x, [-1, 6])), [-1, 3, 2]),
    ],
)
def test_a_static_model_with_wildcards_can_still_be_resized(views):
    graph = trace(lambda g, x: g.softmax(views(g, x)), f32(1, 2, 3))
    assert_rewrites(Pipeline(), graph)
    assert run_on_litert(graph.module, [randn(5, 2, 3)])[0].shape == (5, 3, 2)


def test_a_model_settles_however_many_rounds_make_progress():
    def towers(g, x, centre):
        left = right = x
        for _ in range(110):
            left = g.tanh(g.mul(g.sub(left, centre), g.sub(right, centre)))
            right = g.tanh(g.squared_difference(right, centre))
        return g.add(left, right)

    graph = trace(towers, f32(4), f32(4))
    Pipeline(passes=["common_subexpression_elimination", "fuse_squared_difference"]).run(
        graph.module
    )
    assert kinds(graph) == ["SquaredDifference", "Tanh"] * 110 + ["Add"]


def test_each_branch_of_a_wide_concatenation_keeps_its_place():
    def model(g, x):
        parts = [g.relu(g.add(g.mul(x, 1), n - 19.5)) for n in range(40)]
        return g.concatenation(*parts, *parts[:2], x)

    assert_rewrites(Pipeline(), trace(model, f32(2)), into=["Add"] * 40 + ["Concatenation"])


def test_a_wide_node_catches_up_with_replacements_in_their_order():
    graph = trace(lambda g, *inputs: g.concatenation(*inputs * 10), *[f32(1)] * 3)
    (a, b, c), (node,) = graph.inputs, graph.nodes
    for old, new in (a, b), (c, a), (b, c):
        node.replace_operand(old, new)
    assert node.operands == (c, c, a) * 10
    assert [list(value.users) for value in (a, b, c)] == [[node], [], [node]]


def test_a_long_chain_of_concatenations_merges_in_parts():
    def model(g, x):
        chain = x
        for n in range(100):
            chain = g.concatenation(chain, np.float32([n]))
        return chain

    graph = trace(model, f32(1))
    assert_rewrites(Pipeline(passes=["merge_concatenations"]), graph, into=["Concatenation"] * 4)


def test_fresh_names_pass_over_those_of_the_file():
    graph = trace(lambda g, x: [g.neg(x, name=f"neg_{n}") for n in range(3)], f32(1))
    assert [graph.fresh_name("neg") for _ in range(2)] == ["neg_3", "neg_4"]
