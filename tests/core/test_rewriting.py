"""The matcher and the driver keep the safety rules for rewrites that know nothing of them."""

import numpy as np
import pytest

from circle_core import (
    Context,
    DType,
    Pass,
    Pipeline,
    PluginError,
    QParam,
    Rewrite,
    Target,
    ops,
    require,
)
from circle_core.ops import Activation
from circle_core.patterns import (
    ANY,
    Abs,
    Add,
    Concatenation,
    Effectful,
    FullyConnected,
    Mul,
    Neg,
    Split,
    Sub,
    constant,
    each,
    maybe,
    scalar,
    var,
    weights,
)
from circle_core.testing import assert_unchanged, f32, kinds, quantized, randn, trace
from litert import assert_rewrites

x, y = var("x"), var("y")


def rewrite(pattern, replace, **facts):
    return type(
        "Rule", (Rewrite,), {"name": "rule", "pattern": pattern, "replace": replace, **facts}
    )


Doubling = rewrite(Add(x, x), lambda self, build, x: build.mul(x, 2))
Subtracting = rewrite(Add(x, Mul(y, scalar(-1))), lambda self, build, x, y: build.sub(x, y))
Cancelling = rewrite(Neg(Neg(x)), lambda self, build, x: x, quantized=True)
TimesOne = rewrite(Mul(x, scalar(1)), lambda self, build, x: x)


def test_operands_commute_where_the_operator_does():
    graph = trace(lambda g, a, b: g.add(g.mul(-1.0, b), a), f32(3), f32(3))
    assert_rewrites(Subtracting(), graph, into=["Sub"])
    rule = rewrite(Sub(x, scalar(0)), lambda self, build, x: x)
    assert_unchanged(rule(), trace(lambda g, a: g.abs(g.sub(0.0, a)), f32(3)))


def test_a_repeated_name_is_the_same_value():
    assert_rewrites(Doubling(), trace(lambda g, a: g.add(a, a), f32(3)), into=["Mul"])
    assert_unchanged(Doubling(), trace(lambda g, a, b: g.add(a, b), f32(3), f32(3)))


def test_a_declined_way_to_match_gives_way_to_the_next():
    def replace(self, build, x, y):
        negated = build.neg(y)
        require(x.name == "input_1", "not this way round")
        return build.sub(x, negated)

    graph = trace(lambda g, a, b: g.add(a, b), f32(3), f32(3))
    assert_rewrites(rewrite(Add(x, y), replace)(), graph, into=["Neg", "Sub"])


def test_an_inner_activation_blocks_a_match():
    graph = trace(lambda g, a: g.add(a, g.mul(a, -1, activation=Activation.RELU)), f32(9))
    rule = Subtracting()
    assert_unchanged(rule, graph)
    assert "fused activation" in rule.context.report.declined[0]


@pytest.mark.parametrize(("rule", "left"), [(Doubling, ["Mul"]), (TimesOne, ["Relu6", "Add"])])
def test_the_roots_activation_is_kept(rule, left):
    def build(g, a):
        if rule is Doubling:
            return g.add(a, a, activation=Activation.RELU6)
        return g.add(g.mul(a, 1, activation=Activation.RELU6), a)

    assert_rewrites(rule(), trace(build, f32(50)), into=left)


def test_an_activation_that_runtimes_disagree_on_stays_where_it_is():
    assert_unchanged(
        Doubling(), trace(lambda g, a: g.add(a, a, activation=Activation.TANH), f32(3))
    )


@pytest.mark.parametrize("other_use", [lambda g, inner: inner, lambda g, inner: g.abs(inner)])
def test_an_inner_result_that_is_needed_elsewhere_blocks_a_match_unless_shared(other_use):
    def build(g, a):
        inner = g.neg(a)
        return g.exp(g.neg(inner)), other_use(g, inner)

    assert_unchanged(Cancelling(), trace(build, f32(3)))
    sharing = rewrite(Neg(Neg(x).shared()), lambda self, build, x: x)
    assert_rewrites(sharing(), trace(build, f32(3)))


@pytest.mark.parametrize(("shape", "one"), [((3,), [[1.0]]), ((), [1.0])])
def test_the_shape_of_the_result_stays(shape, one):
    assert_unchanged(TimesOne(), trace(lambda g, a: g.abs(g.mul(a, one)), f32(*shape)))


def test_the_replacement_takes_over_name_and_range():
    graph = trace(lambda g, a: g.add(a, a, name="twice", qparam=QParam(min=-1, max=1)), f32(3))
    assert_rewrites(Doubling(), graph)
    assert (graph.outputs[0].name, graph.outputs[0].qparam) == ("twice", QParam(min=-1, max=1))


def test_an_absorbed_name_still_finds_what_stands_for_it():
    graph = trace(lambda g, a: g.abs(g.add(a, g.mul(a, -1, name="inner"), name="outer")), f32(3))
    assert_rewrites(Subtracting(), graph)
    assert graph.find("inner") is graph.find("outer") is graph.nodes[0].result


def test_an_output_keeps_its_name_and_a_tensor_of_its_own():
    graph = trace(lambda g, a: g.mul(g.abs(a, name="inner"), 1, name="logits"), f32(3))
    assert_rewrites(TimesOne(), graph, into=["Abs"])
    assert graph.outputs[0].name == "logits"
    assert_unchanged(TimesOne(), trace(lambda g, a: g.mul(a, 1), f32(3)))
    assert_unchanged(TimesOne(), trace(lambda g, a: (b := g.abs(a), g.mul(b, 1)), f32(3)))


def test_an_output_that_stands_in_for_another_value_keeps_its_name():
    graph = trace(lambda g, a: (b := g.abs(a), g.neg(g.mul(b, 1))), f32(3))
    names = [output.name for output in graph.outputs]
    assert_rewrites(TimesOne(), graph)
    assert [output.name for output in graph.outputs] == names


def test_quantized_operators_match_only_a_rule_that_is_right_for_them():
    def negated_twice(scale):
        def build(g, a):
            return g.dequantize(g.neg(g.neg(a, qparam=a.qparam), qparam=QParam(scale, 0)))

        return trace(build, quantized(DType.INT8, 3, scale=0.5))

    assert_unchanged(rewrite(Cancelling.pattern, Cancelling.replace)(), negated_twice(0.5))
    assert_unchanged(Cancelling(), negated_twice(0.25))
    assert_rewrites(Cancelling(), negated_twice(0.5), into=["Dequantize"], same_values=False)


def matches(pattern, build):
    seen = []
    rule = rewrite(pattern, lambda self, build, root: seen.append(root))
    assert_unchanged(rule(), trace(build, f32(1, 4)))
    return bool(seen)


def test_weights_are_float_and_not_shuffled():
    def dense(filter, **options):
        return lambda g, a: g.fully_connected(a, filter, **options)

    shuffled = dense(randn(16, 4), weights_format=ops.WeightsFormat.SHUFFLED16x1FLOAT32)
    assert matches(FullyConnected(x, weights()), dense(randn(16, 4)))
    assert not matches(FullyConnected(x, weights()), dense(np.ones((16, 4), np.int8)))
    assert not matches(FullyConnected(x, weights()), shuffled)
    assert matches(FullyConnected(x, weights(), weights_format=ANY), shuffled)


def test_a_computed_bias_is_not_an_absent_one():
    pattern = FullyConnected(x, weights(), maybe(weights()))
    assert matches(pattern, lambda g, a: g.fully_connected(a, randn(4, 4)))
    assert matches(pattern, lambda g, a: g.fully_connected(a, randn(4, 4), None))
    assert matches(pattern, lambda g, a: g.fully_connected(a, randn(4, 4), randn(4)))
    assert not matches(pattern, lambda g, a: g.fully_connected(a, randn(4, 4), g.abs(randn(4))))


def test_reduction_axes_are_normalised():
    assert trace(lambda g, a: g.mean(a, [-1, 2, 0]), f32(2, 3, 4)).nodes[0].axes == (0, 2)


def test_each_covers_all_remaining_operands_and_options_can_be_fixed():
    pattern = Concatenation(x, each(constant()), axis={1, -1})
    assert matches(pattern, lambda g, a: g.concatenation(a, randn(1, 4), randn(1, 2), axis=1))
    assert not matches(pattern, lambda g, a: g.concatenation(a, randn(1, 4), a, axis=1))
    assert not matches(pattern, lambda g, a: g.concatenation(a, randn(1, 4), axis=0))


def test_a_trait_never_matches_an_operator_with_side_effects():
    assert not matches(Effectful(), lambda g, a: g.random_uniform([1, 4], types=[a.type]))


def test_an_operator_that_the_target_lacks_is_never_introduced():
    context = Context.standalone(target=Target("small", lacks=[ops.Mul]))
    assert_unchanged(Doubling(context), trace(lambda g, a: g.add(a, a), f32(3)))


def test_asking_for_what_is_not_static_declines():
    rule = rewrite(Abs(x), lambda self, build, x: build.constant(abs(x.data)))
    assert_unchanged(rule(), trace(lambda g, a: g.abs(a), f32(3)))


def test_several_results_are_replaced_together():
    def replace(self, build, x):
        return [build.slice(x, [start], [2]) for start in (0, 2)]

    graph = trace(lambda g, a: g.node(ops.Split, 0, a, num_splits=2).results[::-1], f32(4))
    assert_rewrites(rewrite(Split(constant(), x), replace)(), graph, into=["Slice", "Slice"])


def test_the_work_grows_in_step_with_the_graph():
    def attempts(length):
        tried = []
        counting = Neg(Neg(x)).where(lambda node: tried.append(node) or True)

        def build(g, a):
            for _ in range(length):
                a = g.abs(g.neg(g.neg(g.neg(g.neg(a)))))
            return a

        graph = trace(build, f32(1))
        rewrite(counting, Cancelling.replace)().run(graph)
        assert kinds(graph) == ["Abs"] * length
        return len(tried)

    assert attempts(200) <= 10 * attempts(20)


def test_a_rewrite_that_runs_once_leaves_its_own_results_alone():
    rule = rewrite(Abs(x), lambda self, build, x: build.abs(build.abs(x)), repeats=False)
    assert_rewrites(rule(), trace(lambda g, a: g.abs(a), f32(3)), into=["Abs", "Abs"])


def test_rules_that_undo_each_other_are_named(registry_of):
    there = rewrite(Add(x, x), Doubling.replace, name="there")
    back = rewrite(Mul(x, scalar(2)), lambda self, build, x: build.add(x, x), name="back")
    graph = trace(lambda g, a: g.add(a, a), f32(3))
    with pytest.raises(PluginError, match=r"undo each other.*back, there"):
        Pipeline(plugins="mine").run(graph.module, registry=registry_of(mine=[there, back]))


def test_a_pass_that_always_claims_a_change_is_named(registry_of):
    class Restless(Pass):
        name, repeats = "restless", True

        def run(self, graph):
            return True

    with pytest.raises(PluginError, match="restless"):
        Pipeline(plugins="mine").run(
            trace(lambda g: []).module, registry=registry_of(mine=[Restless])
        )


def test_a_group_alternates_between_rewrites_and_whole_passes(registry_of):
    class MergeOperands(Pass):
        name, repeats = "merge", True

        def run(self, graph):
            apart = [node for node in graph if isinstance(node, ops.Add) and node.x is not node.y]
            for node in apart:
                node.y = node.x
            return bool(apart)

    graph = trace(lambda g, a, b: g.add(a, b), f32(3), f32(3))
    report = Pipeline(plugins="mine").run(
        graph.module, registry=registry_of(mine=[Doubling, MergeOperands])
    )
    assert report.changes == ["merge", "rule"]


def test_a_misspelt_parameter_is_an_error_not_a_none():
    with pytest.raises(PluginError, match="'z'"):
        rewrite(Abs(x), lambda self, build, z: z)().run(trace(lambda g: []))


def test_a_lowering_may_use_parts_that_need_lowering_in_turn():
    lowering = rewrite(Add(x, x), Doubling.replace, lowers=True)
    for lacks, left in (([], "Add"), ([ops.Mul], "Add"), ([ops.Mul, ops.Add], "Mul")):
        graph = trace(lambda g, a: g.add(a, a), f32(3))
        lowering(Context.standalone(target=Target("small", lacks=lacks))).run(graph)
        assert kinds(graph) == [left]
