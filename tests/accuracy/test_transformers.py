"""What transformers need of quantization, judged on LiteRT with samples that it has never seen."""

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from circle_core import DType, Pipeline, PluginError, ops, run, save, to_bytes
from circle_core.testing import f32, kinds, randn, tensor, trace
from circle_interpreter.api import Fidelity, sqnr
from quantizing import quantize, stream_on_litert
from transformer_models import (
    WIDTH,
    call,
    composite,
    correlated,
    prefill_and_decode,
    rms_norm,
    weights,
    with_loud_token,
)

BLOCKS = {"granularity": "block"}
FLOAT_ENDS = {"input_type": "float32", "output_type": "float32"}


def layer(g, x, seed=0):
    return g.fully_connected(x, weights(seed=seed), keep_num_dims=True)


def two_layers(g, x):
    return layer(g, g.tanh(layer(g, x)), seed=1)


def outcome(body, scheme, make, target="litert", **request):
    """The SQNR on new samples, the quantized module and the report."""
    module, unseen = trace(body, f32(1, 16, WIDTH)).module, [[x] for x in make(4, seed=1)]
    (expected,) = stream_on_litert(module, unseen)
    report = quantize(module.main, scheme, target=target, data=make(16, seed=0), **request)
    return sqnr(expected, stream_on_litert(module, unseen)[0]), module, report


def sixteen_tokens(count, seed):
    return correlated(count, 16, seed)


@pytest.mark.parametrize(
    "body",
    [
        two_layers,
        lambda g, x: layer(g, composite(g, rms_norm, x)),
        lambda g, x: composite(g, two_layers, x),
    ],
    ids=["plain", "behind a composite", "inside a composite"],
)
def test_gptq_gains_with_blocks(body):
    plain, before, _ = outcome(body, "w4", sixteen_tokens, **BLOCKS)
    refined, after, _ = outcome(body, "w4", sixteen_tokens, passes="gptq", **BLOCKS)
    assert refined > plain + 4
    assert kinds(after.main) == kinds(before.main)


def test_signatures_share_what_the_richest_data_has_refined():
    plain, refined, original = (prefill_and_decode(two_layers) for _ in range(3))
    refined.signatures.reverse()
    data = {"decode": correlated(4, 1, seed=2), "prefill": correlated(16, 16, seed=0)}
    quantize(plain.main, "w4", **BLOCKS)
    quantize(refined.main, "w4", passes="gptq", data=data, **BLOCKS)
    expected, before, after = (
        np.stack([call(module, "decode", x) for x in correlated(4, 1, seed=1)])
        for module in (original, plain, refined)
    )
    assert sqnr(expected, after) > sqnr(expected, before) + 4
    assert len(to_bytes(refined)) <= len(to_bytes(plain)) + 64


def test_the_bytes_do_not_depend_on_the_number_of_cores():
    def result(threads):
        graph = trace(lambda g, x: g.fully_connected(x, weights(256, 256)), f32(128, 256))
        with threadpool_limits(threads):
            quantize(graph, "w4", effort="high", data=randn(8, 128, 256), **BLOCKS)
        return to_bytes(graph.module)

    assert result(1) == result(2)


def loud_channels(count, seed):
    return randn(count, 1, 16, WIDTH, seed=seed) * np.where(np.arange(WIDTH) % 16, 1, 40).astype(
        "f"
    )


def even_channels(count, seed):
    return randn(count, 1, 16, WIDTH, seed=seed)


def test_smoothing_gives_finer_steps_to_weights_that_meet_large_inputs():
    plain, *_ = outcome(layer, "w4", loud_channels, **BLOCKS)
    smoothed, module, _ = outcome(layer, "w4", loud_channels, passes="smooth_outliers", **BLOCKS)
    assert smoothed > plain + 3
    assert kinds(module.main) == ["Mul", "FullyConnected"]


def test_even_channels_are_not_smoothed():
    _, module, _ = outcome(layer, "w4", even_channels, passes="smooth_outliers", **BLOCKS)
    assert kinds(module.main) == ["FullyConnected"]


def centred(g, x):
    return g.sub(x, g.mean(x, [-1], keep_dims=True))


def variance(g, x):
    return g.mean(g.squared_difference(x, g.mean(x, [-1], keep_dims=True)), [-1], keep_dims=True)


NORMS = {
    "rms": rms_norm,
    "layer": lambda g, x: rms_norm(g, centred(g, x)),
    "keras": lambda g, x: g.mul(centred(g, x), g.rsqrt(g.add(variance(g, x), 1e-6))),
    "powers": lambda g, x: g.div(x, g.sqrt(g.mean(g.pow(x, 2.0), [-1], keep_dims=True))),
    "l2": lambda g, x: g.mul(x, g.rsqrt(g.maximum(g.sum(g.square(x), [-1], keep_dims=True), 1e-9))),
}


@pytest.mark.parametrize("scheme", ["int8", "int16x8"])
@pytest.mark.parametrize("norm", NORMS)
def test_a_norm_in_any_spelling_survives_a_loud_token(norm, scheme):
    def body(g, x):
        return layer(g, NORMS[norm](g, x))

    def make(count, seed):
        return with_loud_token(count, seed, size=1000)

    assert outcome(body, scheme, make, **FLOAT_ENDS)[0] > 25
    assert outcome(body, scheme, make, skip="widen_norms", **FLOAT_ENDS)[0] < 15


def test_a_norm_without_outliers_keeps_8_bits():
    _, module, _ = outcome(rms_norm, "int8", even_channels)
    assert {node.result.dtype for node in module.main} == {DType.INT8}


def test_the_table_ahead_of_a_wide_norm_has_8_bits_by_row():
    table = randn(256, WIDTH).copy()
    table[0, 3] = 1000
    graph = trace(lambda g, ids: rms_norm(g, g.gather(table, ids)), tensor(DType.INT32, 256))
    samples = [[np.arange(256, dtype=np.int32)]]
    (expected,) = stream_on_litert(graph.module, samples)
    quantize(graph, "int16x8", target="litert", data=samples)
    assert sqnr(expected, stream_on_litert(graph.module, samples)[0]) > 35
    assert len(to_bytes(graph.module)) < 1.5 * table.size


def test_prescaling_keeps_a_norm_with_a_loud_token_all_integer():
    request = {"integer_only": True, "input_type": "int16"}
    plain, *_ = outcome(rms_norm, "int16x8", with_loud_token, **request)
    scaled, module, _ = outcome(
        rms_norm, "int16x8", with_loud_token, passes="prescale_norms", **request
    )
    assert scaled > max(plain + 10, 30)
    assert {node.result.dtype for node in module.main} == {DType.INT16}


@pytest.mark.parametrize(
    ("make", "integer_only"), [(even_channels, True), (with_loud_token, False)]
)
def test_prescaling_is_only_for_outliers_among_integers(make, integer_only):
    *_, report = outcome(rms_norm, "int8", make, passes="prescale_norms", integer_only=integer_only)
    assert "prescale_norms" not in report.changes


def attention(g, scores, mask):
    return g.softmax(g.add(scores, mask))


@pytest.mark.parametrize(
    ("target", "attend"),
    [
        ("litert", attention),
        ("xnnpack", attention),
        ("litert", lambda g, *operands: composite(g, attention, *operands)),
    ],
    ids=["int8 softmax", "float softmax", "composite"],
)
def test_a_mask_that_is_looked_up_by_position_still_masks(target, attend):
    def body(g, scores, places):
        rows = g.gather_nd(np.triu(np.full((8, 8), -np.inf, np.float32), 1), places)
        return attend(g, scores, g.select_v2(g.greater_equal(places, 0), rows, np.nan))

    graph = trace(body, f32(8, 8), tensor(DType.INT32, 8, 1))
    samples = [[randn(8, 8), np.arange(8, dtype=np.int32)[:, None]]]
    (expected,) = stream_on_litert(graph.module, samples)
    quantize(graph, "int8", target=target, data=samples)
    assert sqnr(expected, stream_on_litert(graph.module, samples)[0]) > 30


ROUNDING_PLUGIN = """
import numpy as np
from circle_core import hookimpl
from circle_refine.api import RoundingMethod

class Mine(RoundingMethod):
    name = "mine"

    def round(self, problem):
        yield {}

@hookimpl
def circle_passes():
    return [Mine]
"""


def with_own_rounding(folder, candidate):
    (folder / "mine.py").write_text(ROUNDING_PLUGIN.format(candidate))
    save(trace(two_layers, f32(1, 16, WIDTH)).module, folder / "in.tflite")
    request = {"plugins": [str(folder / "mine.py")], "passes": "mine", "quantize": "w4"}
    return run(folder / "in.tflite", data=sixteen_tokens(16, 0), **request)


@pytest.mark.parametrize(
    ("candidate", "gains"),
    [
        ("problem.weights + np.linalg.pinv(problem.rows, 0.1) @ problem.residual", True),
        ("0 * problem.weights", False),
    ],
)
def test_a_rounding_method_counts_only_where_it_gains(tmp_path, candidate, gains):
    assert ("mine" in with_own_rounding(tmp_path, candidate).changes) == gains


def test_a_faulty_rounding_method_is_named(tmp_path):
    with pytest.raises(PluginError, match=r"the pass mine failed .* gave the shape"):
        with_own_rounding(tmp_path, "problem.weights[0, 0]")


def test_the_figures_for_logits():
    fidelity = Fidelity(logits=True)
    fidelity.add(np.log([[0.75, 0.25], [0.4, 0.6]]), np.log([[0.25, 0.75], [0.4, 0.6]]))
    assert fidelity.kl_divergence == pytest.approx(np.log(3) / 4)
    assert fidelity.top1_agreement == 0.5
    rows = Fidelity()
    rows.add(np.float32([[3, 4], [1, 0]]), np.float32([[6, 8], [0, 1]]))
    assert (rows.cosine, rows.kl_divergence) == (pytest.approx(0.5), None)


@pytest.mark.parametrize("activation", [ops.Activation.NONE, ops.Activation.RELU])
def test_only_logits_are_reported_with_a_divergence(activation):
    graph = trace(
        lambda g, x: g.fully_connected(x, weights(), activation=activation), f32(16, WIDTH)
    )
    options = {"quantize": "w4", "data": randn(4, 16, WIDTH), "errors": True, "metrics": "cosine"}
    report = Pipeline(plugins=[], options=options).run(graph.module)
    (output,) = report.facts["errors"]["outputs"]
    assert (output["kl_divergence"] is None) == bool(activation)
    assert 0.98 < output["cosine"] < 1
    assert list(report.facts["metrics"]["cosine"].values()) == [pytest.approx(output["cosine"])]
