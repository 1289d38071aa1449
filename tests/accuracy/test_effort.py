"""Each pass of `--effort high` is judged on LiteRT, with samples that it has never seen."""

import numpy as np
import pytest

from circle_core import DType, Pipeline, UsageError, ops, to_bytes
from circle_core.testing import f32, randn, trace
from circle_interpreter.api import from_real, sqnr, to_real
from circle_quantization.api import Encoding
from circle_refine.rounding import nearest, round_with_feedback
from litert import run_on_litert


def smooth(count, seed):
    """Images whose pixels and channels are strongly correlated, as those of real ones are."""
    rng = np.random.default_rng(seed)
    images = rng.normal(size=(count, 1, 1, 1, 3)) @ randn(3, 16) + 1
    return (images + rng.normal(0, 0.05, (count, 1, 6, 6, 16))).astype(np.float32)


def spiky(count, seed):
    """Images in which one sample has one pixel far beyond all others."""
    images = np.random.default_rng(seed).normal(size=(count, 1, 64, 64, 16)).astype(np.float32)
    images[1, 0, 0, 0, 0] = 100 * (seed == 0)
    return images


def conv(g, x):
    return g.conv2d(x, randn(8, 3, 3, 16), randn(8), stride_h=2, dilation_w=2)


def grouped(g, x):
    return g.conv2d(x, randn(8, 3, 3, 8), randn(8))


def depthwise(g, x):
    return g.depthwise_conv2d(x, randn(1, 3, 3, 32), randn(32))


def dense(g, x):
    return g.fully_connected(g.relu(g.fully_connected(x, randn(32, 16))), randn(8, 32), randn(8))


def uneven(g, x):
    gains = np.geomspace(1, 0.02, 8, dtype=np.float32)
    hidden = g.fully_connected(x, randn(8, 16) * gains[:, None], activation=ops.Activation.RELU)
    return g.fully_connected(hidden, randn(4, 8) / gains)


def wide(g, x):
    return g.fully_connected(x, randn(8, 576), randn(8))


def quantized(body, scheme, data, **request):
    module = trace(body, f32(*data.shape[1:])).module
    original, passes = module.copy(), request.pop("passes", ())
    options = {"quantize": scheme, "data": data, **request}
    report = Pipeline(plugins=[], passes=passes, target="litert", options=options).run(module)
    return original, module, report


def fidelity(original, module, samples):
    (source,), (result,) = module.main.inputs, module.main.outputs
    expected = [run_on_litert(original, [x])[0] for x in samples]
    found = [run_on_litert(module, [from_real(source, x)])[0] for x in samples]
    return sqnr(np.array(expected), to_real(result, np.array(found)))


@pytest.mark.parametrize(
    ("name", "body", "scheme", "make", "gain"),
    [
        ("gptq", conv, "int16x8", smooth, 10),
        ("gptq", grouped, "int16x8", smooth, 10),
        ("gptq", depthwise, "int16x8", smooth, 5),
        ("gptq", dense, "int16x8", smooth, 5),
        ("gptq", dense, "w4", smooth, 5),
        ("correct_bias", wide, "w4", lambda count, seed: smooth(count, seed) / 20 + 1, 5),
        ("clip_weights", wide, "w4", lambda count, seed: randn(count, 1, 576, seed=seed), 0.5),
        ("clip_activations", lambda g, x: g.add(x, x), "int8", spiky, 3),
        ("equalize", uneven, "int8", smooth, 3),
    ],
)
def test_each_pass_alone_gains_accuracy_at_no_cost(name, body, scheme, make, gain):
    data, unseen = make(64, 0), make(8, 1) * np.float32(0.9)
    original, plain, _ = quantized(body, scheme, data)
    _, refined, report = quantized(body, scheme, data, passes=name)
    assert name in report.changes
    assert fidelity(original, refined, unseen) > fidelity(original, plain, unseen) + gain
    assert len(to_bytes(refined)) <= len(to_bytes(plain)) + 64
    assert [each.type for each in refined.main.values()] == [
        each.type for each in plain.main.values()
    ]


@pytest.mark.parametrize("scheme", ["int8", "int16x8", "uint8", "w8", "w4"])
def test_every_scheme_verifies_and_never_loses_on_the_held_out_samples(scheme):
    *_, report = quantized(dense, scheme, smooth(32, 0), effort="high")
    verdicts = report.facts["refinements"]
    assert verdicts["gptq"]["kept"]
    for name, verdict in verdicts.items():
        assert (name in report.changes) == verdict["kept"]
        assert verdict["kept"] or verdict["sqnr_after"] <= verdict["sqnr_before"]
    assert verdicts["gptq"]["sqnr_after"] > verdicts["gptq"]["sqnr_before"]


def test_headroom_takes_inputs_beyond_the_samples():
    data = smooth(16, 0)
    original, plain, _ = quantized(depthwise, "int16x8", data)
    _, widened, _ = quantized(depthwise, "int16x8", data, passes="widen_activations")
    assert fidelity(original, widened, data * 1.9) > fidelity(original, plain, data * 1.9) + 15


@pytest.mark.parametrize(("scheme", "name"), [("int8", "widen"), ("int16x8", "clip")])
def test_eight_bits_are_not_widened_nor_sixteen_clipped(scheme, name):
    *_, report = quantized(dense, scheme, spiky(4, 0), passes=f"{name}_activations")
    assert f"{name}_activations" not in report.changes


def test_layers_beside_control_flow_are_refined():
    def branching(g, x):
        branch = g.graph.module.add(trace(lambda g, x: g.abs(x), f32(1, 8)))
        indices = {"then_subgraph_index": branch, "else_subgraph_index": branch}
        return g.node(ops.If, [True], wide(g, x), **indices).result

    *_, report = quantized(branching, "int8", smooth(8, 0), effort="high")
    assert "gptq" in report.changes


def test_a_step_that_hurts_is_taken_back():
    def only_the_outlier_counts(g, x):
        return g.reduce_max(g.abs(x), [1, 2, 3])

    data = spiky(8, 1)
    data[:, 0, 0, 0, 0] = 100
    _, plain, _ = quantized(only_the_outlier_counts, "int8", data)
    _, refined, report = quantized(only_the_outlier_counts, "int8", data, passes="clip_activations")
    assert "left out" in "".join(report.notes)
    assert to_bytes(refined) == to_bytes(plain)


def test_a_shared_filter_is_not_duplicated():
    def twice(g, x):
        weights = g.constant(randn(16, 16))
        return g.fully_connected(g.fully_connected(x, weights), weights)

    _, module, _ = quantized(twice, "w4", smooth(16, 0), effort="high")
    first, second = module.main.nodes
    assert first.filter is second.filter


def test_inputs_that_are_all_zero_leave_plain_rounding():
    data = np.zeros((8, 1, 576), np.float32)
    _, refined, report = quantized(wide, "w4", data, effort="high")
    assert "no layer gains" in "".join(report.notes)
    assert to_bytes(refined) == to_bytes(quantized(wide, "w4", data)[1])


def test_one_sample_is_too_few():
    *_, report = quantized(dense, "int8", smooth(1, 0), effort="high")
    assert "single sample" in "".join(report.warnings)


@pytest.mark.parametrize("options", [{}, {"quantize": "w4"}, {"data": smooth(2, 0)}])
def test_it_needs_a_scheme_and_data(options):
    with pytest.raises(UsageError, match="--effort high needs --quantize SCHEME and --data"):
        Pipeline(options={"effort": "high", **options}).run(trace(dense, f32(1, 6, 6, 16)).module)


def test_feedback_gives_the_integers_of_the_published_algorithm():
    rows = randn(500, 70) @ randn(70, 70) * np.geomspace(100, 1, 70)
    rows = rows[:, np.argsort(-np.square(rows).sum(axis=0))]
    gram = rows.T @ rows + np.eye(70)
    encoding = Encoding(DType.INT4, symmetric=True)
    grid = encoding.grid(-4, 4)

    expected = randn(70, 5).astype(np.float64)
    upper = np.linalg.cholesky(np.linalg.inv(gram)).T
    for j in range(70):
        error = (expected[j] - nearest(expected[j], encoding, grid)) / upper[j, j]
        expected[j:] -= np.outer(upper[j, j:], error)
    found = round_with_feedback(randn(70, 5)[None], gram[None], grid)[0]
    np.testing.assert_allclose(found, expected, atol=1e-4)
