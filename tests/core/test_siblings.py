"""Patterns that bind lists: over the operands of one node, and over the users of one value."""

import pytest

from circle_core import PluginError, Rewrite, ops
from circle_core.patterns import Concatenation, Mul, Neg, each, scalar, siblings, var
from circle_core.testing import assert_rewrites, assert_unchanged, f32, kinds, trace

x = var("x")


class HoistNegation(Rewrite):
    name = "hoist_negation"
    pattern = Concatenation(each(Neg(var("parts"))))

    def replace(self, build, root, parts):
        return build.neg(build.like(root, *parts))


def test_a_name_inside_each_binds_a_list_in_the_order_of_the_operands():
    graph = trace(lambda g, a, b: g.concatenation(g.neg(b), g.neg(a), g.neg(b)), f32(2), f32(3))
    assert_rewrites(HoistNegation(), graph, into=["Concatenation", "Neg"])


@pytest.mark.parametrize(
    "model",
    [
        lambda g, a: g.concatenation(g.neg(a), g.abs(a)),
        lambda g, a: [g.concatenation(g.neg(a), shared := g.neg(a)), shared],
    ],
)
def test_every_operand_must_match_and_keep_the_rules(model):
    assert_unchanged(HoistNegation(), trace(model, f32(2)))


@pytest.mark.parametrize("name_comes_first", [True, False])
def test_a_name_that_also_occurs_outside_each_is_one_value(name_comes_first):
    joined = Concatenation(each(Neg(x)))

    class Repeated(Rewrite):
        name = "repeated"
        pattern = Concatenation(x, joined) if name_comes_first else Concatenation(joined, x)

        def replace(self, build, x):
            parts = [x, build.tile(build.neg(x), [2])]
            return build.concatenation(*(parts if name_comes_first else parts[::-1]))

    def model(g, a, b):
        parts = [a, g.concatenation(g.neg(a), g.neg(b))]
        return g.concatenation(*(parts if name_comes_first else parts[::-1]))

    assert_unchanged(Repeated(), trace(model, f32(2), f32(2)))
    assert_rewrites(Repeated(), trace(lambda g, a: model(g, a, a), f32(2)))


class StackProducts(Rewrite):
    name = "stack_products"
    pattern = siblings(Mul(x, var("factors").where(lambda value: value.rank == 0)), sharing="x")

    def replace(self, build, x, factors):
        products = build.mul(x, build.reshape(build.pack(*factors), [-1, 1]))
        return build.node(ops.Unpack, products, num=len(factors)).results


def test_siblings_are_replaced_ahead_of_the_first_that_runs():
    def model(g, x):
        last = g.mul(x, 2.0)
        g.before = last.producer  # so the order of x's users is not that of execution
        return [g.tanh(g.mul(3.0, x)), g.abs(x), last]

    graph = trace(model, f32(4))
    assert_rewrites(
        StackProducts(), graph, into=["Pack", "Reshape", "Mul", "Unpack", "Tanh", "Abs"]
    )


def test_a_sibling_with_a_fused_activation_is_left_out():
    def model(g, x, count):
        return [g.mul(x, -2.0, activation="RELU"), *(g.mul(x, n + 3.0) for n in range(count))]

    assert_unchanged(StackProducts(), trace(lambda g, x: model(g, x, 1), f32(4)))
    graph = trace(lambda g, x: model(g, x, 2), f32(4))
    assert_rewrites(StackProducts(), graph, into=["Mul", "Pack", "Reshape", "Mul", "Unpack"])


def test_siblings_stay_if_one_needs_what_follows_the_first():
    graph = trace(lambda g, x: g.mul(x, g.sum(g.mul(x, 2.0), [0])), f32(4))
    assert_unchanged(StackProducts(), graph)


def test_a_mapping_replaces_only_some_siblings():
    class Twins(Rewrite):
        name = "twins"
        pattern = siblings(Mul(x, scalar(name="factors")), sharing="x")

        def replace(self, build, roots, x, factors):
            pairs = zip(roots, factors, strict=True)
            return {mul.result: build.add(x, x) for mul, factor in pairs if factor.data == 2}

    graph = trace(lambda g, x: [g.mul(x, 3.0), g.mul(x, 2.0)], f32(4))
    assert_rewrites(Twins(), graph)
    assert kinds(graph) == ["Add", "Mul"]


def test_mistakes_in_a_pattern_of_siblings_are_named():
    with pytest.raises(TypeError, match="'y', which their pattern doesn't bind"):
        siblings(Neg(x), sharing="y")

    class Nested(StackProducts):
        pattern = Neg(StackProducts.pattern)

    with pytest.raises(PluginError, match="must be the whole pattern"):
        Nested().run(trace(lambda g, x: g.neg(x), f32(4)))
