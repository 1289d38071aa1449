"""What a target lacks is spelled out, refused or listed; and the real runtime agrees."""

import pytest

from awkward_forms import cases
from circle_core import DType, Pipeline, Precision, QParam, UsageError, Value
from circle_core.testing import assert_rewrites, assert_unchanged, f32, randn, trace
from circle_ethos_u.targets import ETHOS_U
from circle_micro.api import MICRO
from circle_onert.targets import ONERT

FLOAT = Precision.FLOAT32
NO_SPELLING = {
    "Atan2", "Conv3D", "LocalResponseNormalization", "MatrixDiag", "MatrixSetDiag", "ReverseSequence",
    "ScatterNd", "SegmentSum", "TopKV2",
}  # fmt: skip


def legalise(target, judge, precision, runtime, suffix=".tflite"):
    """Lowers each example that `judge` lacks, and checks the values of those that it then has.

    Returns:
        How many were spelled out, and the operators of the others.
    """
    pipeline, count, left = Pipeline(plugins=["fold", "lower"], target=target), 0, set()
    for title, case in cases(precision):
        if judge.supports(case.node):
            continue
        pipeline.run(module := case.module.copy())
        if all(map(judge.supports, module.main)):
            assert case.agrees(runtime.run(module, case.inputs, suffix)), title
            count += 1
        else:
            left.add(case.node.kind)
    return count, left


def test_floats_for_tflite_micro(micro):
    _, left = legalise("micro", MICRO, FLOAT, micro)
    assert left == {*NO_SPELLING, "ArgMax", "OneHot", "ReduceProd"}  # ArgMax only if it gives int64


def test_integers_for_tflite_micro(micro):
    count, left = legalise("micro", MICRO, Precision.INT16, micro)
    assert count > 20
    assert left.isdisjoint(
        ["Tile", "MirrorPad", "DepthToSpace", "Pack", "StridedSlice", "Transpose"]
    )


def test_floats_for_onert(onert):
    _, left = legalise("onert", ONERT, FLOAT, onert, ".circle")
    assert left == {*NO_SPELLING, "Cumsum", "DynamicUpdateSlice", "Gather", "GatherNd"}


def test_integers_for_onert(onert):
    count, left = legalise("onert", ONERT, Precision.UINT8, onert, ".circle")
    assert count > 50
    assert left.isdisjoint(
        ["Tile", "MirrorPad", "StridedSlice", "Pack", "SplitV", "FullyConnected"]
    )


def test_floats_take_the_forms_of_the_npu(micro):
    count, left = legalise("ethos-u", ETHOS_U._fast_forms, FLOAT, micro)
    assert count > 40
    assert left.isdisjoint(["Tile", "Neg", "Square", "DepthToSpace", "TransposeConv", "Conv2D"])


@pytest.mark.parametrize(
    ("target", "scheme", "advice"),
    [("micro", "w8", "int8"), ("ethos-u", "uint8", "int8"), ("onert", "int16", "uint8")],
)
def test_a_scheme_that_cannot_run_is_refused_with_one_that_can(target, scheme, advice):
    graph = trace(lambda g, x: g.fully_connected(x, randn(4, 4)), f32(1, 4))
    with pytest.raises(UsageError, match=f"{target} cannot run {scheme}: .*choose {advice}"):
        Pipeline(target=target, options={"quantize": scheme}).run(graph.module)


def test_what_has_no_spelling_is_listed_with_the_reason():
    graph = trace(lambda g, x: g.atan2(g.atan2(x, x), x), f32(4))
    report = Pipeline(target="micro").run(graph.module)
    assert report.warnings == [
        "the target micro cannot run Atan2 'atan2_0' and 1 more Atan2: no kernel"
    ]
    assert report.runs_on == []


@pytest.mark.parametrize(
    "weights",
    [
        Value.constant(randn(4, 4), DType.FLOAT16),
        Value.constant(40 * randn(4, 4), DType.INT8, qparam=QParam([0.1, 0.2, 0.3, 0.4], [0] * 4)),
    ],
    ids=["float16", "int8"],
)
def test_encoded_weights_are_decoded_for_a_target_that_cannot(weights):
    def model(g, x):
        return g.fully_connected(x, g.dequantize(weights.copy(), dtype=DType.FLOAT32))

    assert_unchanged(Pipeline(plugins="lower", target="litert"), trace(model, f32(1, 4)))
    for_micro = Pipeline(plugins="lower", target="micro")
    assert_rewrites(for_micro, trace(model, f32(1, 4)), into=["FullyConnected"])
