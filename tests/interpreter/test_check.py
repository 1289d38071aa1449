"""`--check`, with passes planted in the run."""

from types import SimpleNamespace

import numpy as np
import pytest

from circle_core import (
    CircleError,
    Pass,
    Pipeline,
    Plugin,
    Registry,
    Rewrite,
    Signature,
    hookimpl,
    ops,
    save,
)
from circle_core.patterns import Abs, Add, Mul, Neg, Relu6, Sqrt, Sub, constant, scalar, var
from circle_core.testing import f32, i32, randn, trace
from circle_interpreter.api import sqnr
from circle_interpreter.inputs import generated_inputs
from litert import run_on_litert

x = var("x")


class CancelNegations(Rewrite):
    name = "right"
    pattern = Neg(Neg(x))

    def replace(self, build, x):
        return x


class ForgetTheCeiling(Rewrite):
    name = "wrong"
    pattern = Relu6(x)

    def replace(self, build, x):
        return build.relu(x)


class ForgetTheRoot(Rewrite):
    name = "wrong_root"
    pattern = Sqrt(x)

    def replace(self, build, x):
        return build.abs(x)


class FoldIntoTheMask(Rewrite):
    """Right for any numbers but masks: where x is one, the bias is lost beside 1e9."""

    name = "wrong_for_masks"
    pattern = Add(Mul(Sub(scalar(1), x), constant("blocked")), constant("bias"))

    def replace(self, build, x, blocked, bias):
        return build.add(build.mul(x, -blocked.data), blocked.data + bias.data)


class RoundWeights(Pass):
    name = "rough"
    lossy = True
    after = ("right", "wrong")

    def run(self, graph):
        layer = next(node for node in graph if isinstance(node, ops.FullyConnected))
        layer.filter = layer.filter.derive(lambda weights: weights.round(1))
        return True


class SkipAbs(Rewrite):
    name = "rough_rewrite"
    lossy = True
    pattern = Abs(x)

    def replace(self, build, x):
        return build.relu(x)


class DropLastOutput(Pass):
    name = "drop"

    def run(self, graph):
        graph.outputs = graph.outputs[:-1]
        return True


class DropLastOutputOnPurpose(DropLastOutput):
    name = "drop_on_purpose"
    changes_interface = True


class DropSilently(DropLastOutput):
    name = "drop_silently"

    def run(self, graph):
        return not super().run(graph)


PASSES = [
    CancelNegations, ForgetTheCeiling, ForgetTheRoot, FoldIntoTheMask, SkipAbs, RoundWeights,
    DropLastOutput, DropLastOutputOnPurpose, DropSilently,
]  # fmt: skip
REGISTRY = Registry(
    {
        "planted": SimpleNamespace(
            circle_plugin=hookimpl(lambda: Plugin()), circle_passes=hookimpl(lambda: PASSES)
        )
    }
)


def checked(passes, graph, **options):
    pipeline = Pipeline(passes=passes, options={"check": True, **options})
    return pipeline.run(graph.module, registry=REGISTRY)


def network(g, x):
    before = g.fully_connected(g.neg(g.neg(x)), randn(5, 4), None)
    return g.abs(g.neg(g.neg(g.relu6(before))))


def test_right_passes_pass():
    report = checked("right", trace(network, f32(None, 4)))
    assert report.counts["right"] == 2
    assert "same results on 3 generated samples" in str(report)
    assert report.facts["check"]["complete"]


def test_the_wrong_pass_among_right_ones_is_named_and_nothing_is_written(tmp_path):
    save(trace(network, f32(2, 4)).module, tmp_path / "in.circle")
    pipeline = Pipeline(passes="right,wrong", options={"check": True})
    with pytest.raises(CircleError, match="the pass wrong changes the results") as failure:
        pipeline.run_file(tmp_path / "in.circle", tmp_path / "out.circle", registry=REGISTRY)
    assert failure.value.exit_status == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in.circle"]


def test_the_users_data_decides(tmp_path):
    np.savez(tmp_path / "small.npz", input_0=np.float32([[[1, 2]], [[3, -4]]]))
    np.savez(tmp_path / "large.npz", input_0=np.float32([[[1, 2]], [[3, 7]]]))
    graphs = (trace(lambda g, x: g.relu6(x), f32(1, 2)) for _ in range(2))
    assert "2 given samples" in str(checked("wrong", next(graphs), data=tmp_path / "small.npz"))
    with pytest.raises(CircleError, match=r"at \[0, 1\] it is 7.0, and was 6.0"):
        checked("wrong", next(graphs), data=tmp_path / "large.npz")


@pytest.mark.parametrize(
    ("passes", "build", "inputs"),
    [
        ("wrong", lambda g, x: g.add(g.relu6(x), [0] * 19 + [-1e9]), f32(20)),
        ("wrong", lambda g, ids: g.relu6(g.gather([5.0, 7.0], ids)), i32(20)),
        ("wrong_root", lambda g, x: g.sum(g.sqrt(x), [0]), f32(20)),
        ("drop", lambda g, x: [g.abs(x), g.neg(x)], f32(2)),
    ],
    ids=["beside a mask", "behind a lookup", "where negative inputs give NaN", "a lost output"],
)
def test_faults_that_hide(passes, build, inputs):
    with pytest.raises(CircleError, match=f"the pass {passes} changes"):
        checked(passes, trace(build, inputs))


def test_generated_inputs_include_masks():
    def attention(g, scores, mask):
        blocked = g.mul(g.sub(1.0, g.reshape(mask, [4, 4])), -1e9)
        return g.softmax(g.add(scores, g.add(blocked, randn(4, 4))))

    with pytest.raises(CircleError, match="the pass wrong_for_masks changes"):
        checked("wrong_for_masks", trace(attention, f32(4, 4), f32(16)))


def test_generated_indices_are_in_range_behind_a_modulo():
    graph = trace(lambda g, ids: g.gather([5.0, 7.0], g.floor_mod(ids, 2)), i32(100))
    assert set(generated_inputs(graph)[0]) == {0, 1}


def test_a_model_whose_open_axis_must_be_1_still_gets_every_kind_of_sample():
    graph = trace(lambda g, x: g.relu6(g.reshape(x, [4])), f32(None, 4))
    with pytest.raises(CircleError, match="the pass wrong"):  # only large numbers tell
        checked("wrong", graph)


def test_a_change_that_no_pass_admits_fails_too():
    with pytest.raises(CircleError, match="didn't say so"):
        checked("drop_silently", trace(lambda g, x: [g.abs(x), g.neg(x)], f32(2)))


def test_a_pass_may_declare_that_it_changes_the_interface():
    report = checked("drop_on_purpose", trace(lambda g, x: [g.abs(x), g.neg(x)], f32(2)))
    assert report.facts["check"]["complete"]


def test_every_signature_is_checked():
    graph = trace(lambda g, x: g.abs(x), f32(20))
    index = graph.module.add(trace(lambda g, x: g.relu6(x), f32(20)))
    graph.module.signatures = [Signature("other", index, {"x": 0}, {"y": 0})]
    with pytest.raises(CircleError, match="the pass wrong"):
        checked("wrong", graph)


def test_lossy_passes_are_measured():
    report = checked("right,rough", trace(network, f32(20, 4)))
    (output,) = report.facts["check"]["lossy_outputs"]
    assert 15 < output["sqnr"] < 45
    assert 0.5 < output["top1_agreement"] <= 1
    assert "SQNR" in str(report)


@pytest.mark.parametrize(
    "layer",
    [
        lambda g, x: g.fully_connected(x, randn(32, 16), None),
        lambda g, x: g.conv2d(x, randn(8, 3, 3, 16), randn(8)),
        lambda g, x: g.depthwise_conv2d(x, randn(1, 3, 3, 16), randn(16)),
        lambda g, x: g.transpose_conv([2, 6, 6, 8], randn(8, 3, 3, 16), x, randn(8)),
    ],
)
def test_the_loss_of_integer_weights_is_the_one_on_litert(layer):
    module, sample = trace(layer, f32(2, 6, 6, 16)).module, [randn(2, 6, 6, 16, seed=3)]
    (expected,) = run_on_litert(module, sample)
    options = {"quantize": "w8", "check": True, "data": [sample]}
    report = Pipeline(target="litert", options=options).run(module)
    (output,) = report.facts["check"]["lossy_outputs"]
    (actual,) = run_on_litert(module, sample)
    assert output["sqnr"] == pytest.approx(sqnr(expected, actual), abs=0.2)


@pytest.mark.parametrize("lossy", ["rough", "rough_rewrite"])
def test_the_changes_before_a_lossy_one_are_checked_exactly(lossy):
    with pytest.raises(CircleError, match="the pass wrong"):
        checked(["right", "wrong", lossy], trace(network, f32(20, 4)))


def mystery(g, x):
    return g.custom(x, custom_code="Mystery", types=[x.type])


@pytest.mark.parametrize(
    ("build", "gap"),
    [
        (lambda g, x: g.abs(g.neg(g.neg(mystery(g, x)))), "Mystery, for want of a kernel"),
        (lambda g, x: g.sqrt(g.sub(-1, g.abs(x))), "NaN for every sample"),
        (lambda g, x: g.gather(x, [20]), "doesn't run on generated inputs"),
    ],
)
def test_what_cannot_be_checked_is_said_and_is_no_success(build, gap):
    report = checked("right", trace(build, f32(20)))
    assert gap in report.warnings[0]
    assert "incomplete" in str(report)
    assert "same results" not in str(report)
    assert not report.facts["check"]["complete"]


@pytest.mark.parametrize(
    "build", [lambda g, x: mystery(g, g.relu6(x)), lambda g, x: g.relu6(mystery(g, x))]
)
def test_both_sides_of_an_operator_without_a_kernel_are_checked(build):
    with pytest.raises(CircleError, match="the pass wrong"):
        checked("wrong", trace(build, f32(20)))


def test_no_loss_is_claimed_for_an_output_that_nothing_computed():
    graph = trace(lambda g, x: mystery(g, g.fully_connected(x, randn(4, 4), name="y")), f32(9, 4))
    assert [each["name"] for each in checked("rough", graph).facts["check"]["lossy_outputs"]] == [
        "y"
    ]


def test_the_summary_gives_the_worst_outputs_each_with_its_signature():
    def layer(size):
        return trace(lambda g, x: g.fully_connected(x, size * randn(4, 4), name="y"), f32(9, 4))

    graph = layer(1)
    indices = [0, *(graph.module.add(layer(2.0**power)) for power in range(1, 20, 2))]
    graph.module.signatures = [Signature(f"s{n}", n, {"x": 0}, {"y": 0}) for n in indices]
    report = checked("rough", graph)
    assert len(report.facts["check"]["lossy_outputs"]) == 11
    assert "y of s0: SQNR" in str(report)
    assert "y of s10" not in str(report)
    assert "and 3 better outputs" in str(report)
