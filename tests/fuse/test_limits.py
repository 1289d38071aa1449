"""Fusions that algebra allows, but that would cost precision, accuracy or memory."""

import tracemalloc

import numpy as np
import pytest

from circle_core import Pipeline
from circle_core.testing import assert_unchanged, f32, i32, kinds, randn, trace
from circle_fuse.crossing import regroup
from litert import assert_same_values, run_on_litert

FUSE = Pipeline(plugins=["fuse"])
BIAS, DENSE = randn(4, seed=1), randn(4, 4)
MASK = np.float32([[1, 0, 1, 1]])
LATITUDES = np.float32(48.8566 + 0.001 * randn(1, 4))


def dense(g, x):
    return g.fully_connected(x, DENSE, BIAS)


CANCELLING = {
    "mask and bias": (lambda g, x: g.add(g.mul(g.sub(1.0, x), -1e9), BIAS), MASK),
    "mask multiplied out": (lambda g, x: g.add(g.sub(g.mul(x, 1e9), 1e9), BIAS), MASK),
    "mask into a layer": (lambda g, x: dense(g, g.relu(g.sub(g.mul(x, 3e7), 3e7 - 2))), MASK),
    "offset, scale, layer": (lambda g, x: dense(g, g.div(g.sub(x, 48.8566), 0.001)), LATITUDES),
    "offset, layer, scale": (lambda g, x: g.mul(dense(g, g.sub(x, 48.8566)), 1000), LATITUDES),
    "offset, scale, shift": (lambda g, x: g.add(g.mul(g.sub(x, 48.8566), 1000), BIAS), LATITUDES),
    "guard of a logarithm": (lambda g, x: g.log(g.add(g.sub(1.0, x), 1e-10)), MASK),
    "guard behind a scale": (lambda g, x: g.log(g.add(g.mul(g.sub(1.0, x), 3), 1e-10)), MASK),
    "offset, shift, scale": (lambda g, x: g.mul(g.add(g.sub(x, 48.8566), 1e-3 * BIAS), 1e3), LATITUDES),
}  # fmt: skip


@pytest.mark.parametrize("name", CANCELLING)
@pytest.mark.parametrize(
    "change", [FUSE, Pipeline(passes=["fuse_affine_chain", "fuse_affine_with_consumers"])]
)
def test_terms_neither_cancel_nor_swallow_each_other(name, change):
    model, x = CANCELLING[name]
    before, after = (trace(model, f32(1, 4)) for _ in range(2))
    change.run(after.module)
    expected, found = (run_on_litert(graph.module, [x])[0] for graph in (before, after))
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=2e-4)


def test_a_pictures_mean_and_deviation_still_fold():
    graph = trace(lambda g, x: dense(g, g.div(g.sub(x, 127.5), 127.5)), f32(1, 4))
    FUSE.run(graph.module)
    assert kinds(graph) == ["FullyConnected"]


UNEVEN, EVEN = np.float32([1, 30, 0.01, 2]), np.float32([0.229, 0.224, 0.225, 0.22])
WEIGHTS = randn(1024, 4)


def quantized(model, *inputs, scheme="w8", **options):
    graph = trace(model, *inputs)
    Pipeline(options={"quantize": scheme, **options}).run(graph.module)
    return graph


@pytest.mark.parametrize(
    ("before", "folds"),
    [
        (lambda g, x: g.mul(x, UNEVEN), False),
        (lambda g, x: g.sub(x, 100.0), False),
        (lambda g, x: g.div(x, EVEN), True),
        (lambda g, x: g.mul(x, 1000.0), True),
        (lambda g, x: g.add(x, 0.01), True),
    ],
)
def test_what_would_spoil_quantized_weights_stays_out_of_them(before, folds):
    def model(g, x):
        return g.fully_connected(before(g, x), WEIGHTS)

    assert len(quantized(model, f32(1, 4))) == (1 if folds else 2)
    in_float = trace(model, f32(1, 4))
    FUSE.run(in_float.module)
    assert kinds(in_float) == ["FullyConnected"]


def test_standardised_features_keep_their_accuracy_in_w8():
    def model(g, x):
        return g.fully_connected(g.div(g.sub(x, 5 * UNEVEN), UNEVEN), WEIGHTS)

    x = (5 + randn(1, 4)) * UNEVEN
    assert_same_values(
        trace(model, f32(1, 4)), quantized(model, f32(1, 4)), inputs=[x], tolerance=0.02
    )


@pytest.mark.parametrize(("granularity", "folds"), [("channel", True), ("layer", False)])
def test_a_batch_norm_folds_only_into_weights_with_a_scale_for_each_channel(granularity, folds):
    graph = trace(lambda g, x: g.mul(g.conv2d(x, randn(4, 1, 1, 4), BIAS), UNEVEN), f32(1, 2, 2, 4))
    options = {"quantize": "uint8", "granularity": granularity, "data": randn(2, 1, 2, 2, 4)}
    Pipeline(options=options).run(graph.module)
    assert kinds(graph) == (["Conv2D"] if folds else ["Conv2D", "Mul"])


def test_uneven_gains_stay_out_of_a_table_that_may_be_quantized():
    graph = quantized(lambda g, i: g.mul(g.gather(randn(8, 4), i), UNEVEN), i32(2))
    assert "Mul" in kinds(graph)


def test_a_scale_for_each_channel_is_not_spread_over_the_picture():
    def model(g, x):
        y = g.transpose(g.conv2d(x, randn(64, 1, 1, 3), randn(64)), [0, 3, 1, 2])
        return g.mul(g.reshape(y, [1, 64, -1]), randn(64, 1))

    graph = trace(model, f32(1, 512, 512, 3))
    FUSE.plan()
    tracemalloc.start()
    try:
        FUSE.run(graph.module)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert "Mul" not in kinds(graph)
    assert peak < 64 * 512 * 512  # a byte for each element


def test_regrouped_numbers_stay_with_their_elements():
    rng = np.random.default_rng(0)

    def grouping():
        factors = np.split(rng.permutation([2, 2, 3, 3, 2]), np.sort(rng.integers(0, 6, 3)))
        return tuple(int(group.prod()) for group in factors)

    for _ in range(300):
        old, new = grouping(), grouping()
        array = rng.random([rng.choice([1, dim]) for dim in old])
        moved = np.broadcast_to(regroup(array, old, new), new)
        np.testing.assert_array_equal(moved.ravel(), np.broadcast_to(array, old).ravel())


def test_a_division_by_a_constant_becomes_a_product_only_for_quantization():
    def model(g, x):
        return [g.div(x, UNEVEN), g.floor(g.div(x, 3.0)), dense(g, x)]

    graph = quantized(model, f32(1, 4))
    assert kinds(graph)[:3] == ["Mul", "Div", "Floor"]
    assert_same_values(trace(model, f32(1, 4)), graph, tolerance=0.02)
    assert_unchanged(FUSE, trace(model, f32(1, 4)))


@pytest.mark.parametrize(("side", "folds"), [("result", True), ("input", False)])
def test_blocks_take_a_gain_for_each_row_but_not_for_each_column(side, folds):
    def layer(g, x):
        gain = np.geomspace(0.01, 100, 32)
        x = g.fully_connected(g.mul(x, gain) if side == "input" else x, randn(32, 32), randn(32))
        return g.mul(x, gain) if side == "result" else x

    graph = trace(layer, f32(1, 32))
    Pipeline(target="litert", options={"quantize": "w4", "granularity": "block"}).run(graph.module)
    assert ("Mul" not in kinds(graph)) is folds
