import numpy as np
import pytest

from circle_core import Pipeline, Signature
from circle_core.ops import Activation
from circle_core.testing import assert_same_values, assert_unchanged, f32, i32, kinds, randn, trace

BCQ = Pipeline(passes=["fuse_bcq"])

# One bit for each weight, and a scale for each row: the codes stand for MATRIX exactly.
BITS = np.random.default_rng(0).integers(0, 2, (3, 32))
ALPHA = np.float32([0.5, 1, 2])
MATRIX = (ALPHA[:, None] * (2 * BITS - 1)).astype(np.float32)
CODE = np.packbits(BITS, axis=1, bitorder="little").view("<i4")


def carrying_codes(model, x, *, w_times_x=True, version=1, original=MATRIX, alpha=ALPHA):
    def function(g, x):
        header = g.constant([-1999999973, version, 1, 7, 1999999973])
        code = g.reshape(CODE, CODE.shape)
        parts = [g.constant(part) for part in ([w_times_x], alpha, [1], [3], [1], original)]
        return [header, model(g, x), *parts[:2], code, *parts[2:]]

    return trace(function, x)


def dense(g, x):
    return g.fully_connected(x, MATRIX, randn(3), keep_num_dims=True, activation=Activation.RELU)


@pytest.mark.parametrize(
    ("model", "x", "w_times_x", "into"),
    [
        (dense, f32(2, 32), True, "Transpose BCQFullyConnected Transpose"),
        (dense, f32(2, 5, 32), True, "Reshape Transpose BCQFullyConnected Transpose Reshape"),
        (
            lambda g, x: g.fully_connected(MATRIX, x),
            f32(2, 32),
            True,
            "Transpose BCQFullyConnected",
        ),
        (lambda g, i: g.gather(MATRIX, i), i32(4), True, "BCQGather"),
        (lambda g, i: g.gather(MATRIX, i, axis=-1), i32(4), True, "BCQGather"),
        (lambda g, i: g.gather(MATRIX.T, i, axis=-2), i32(4, 5), False, "BCQGather Transpose"),
        (lambda g, i: g.gather(MATRIX.T, i, axis=1), i32(4, 5), False, "BCQGather Transpose"),
    ],
)
def test_weights_give_way_to_their_codes(model, x, w_times_x, into):
    graph = carrying_codes(model, x, w_times_x=w_times_x)
    BCQ.run(graph.module)
    assert kinds(graph) == into.split()
    assert_same_values(trace(model, x), graph)


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (dense, {"version": 2}),
        (dense, {"original": MATRIX + 1}),
        (dense, {"alpha": [1, 2, 3]}),
        (dense, {"original": randn(2, 4, 12), "w_times_x": False}),
        (lambda g, x: g.fully_connected(MATRIX, x, randn(2)), {}),
    ],
    ids=["version", "other weights", "wrong type", "other rank-3 weights", "bias"],
)
def test_extra_outputs_go_even_if_nothing_is_fused(model, options):
    graph = carrying_codes(model, f32(2, 32), **options)
    graph.module.signatures.append(Signature("run", 0, {"x": 0}, {"header": 0, "y": 1, "alpha": 3}))
    BCQ.run(graph.module)
    assert kinds(graph) == ["FullyConnected"]
    assert graph.outputs == graph.nodes[0].results
    assert graph.module.signatures[0].outputs == {"y": 0}


def test_model_without_codes_stays():
    assert_unchanged(BCQ, trace(dense, f32(2, 32)))
