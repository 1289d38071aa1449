import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, ops
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, i32, quantized, randn, trace
from litert import assert_rewrites

SIMPLIFY = Pipeline(plugins="simplify")
X = f32(4, 6)
WIDE = [6 * randn(4, 6)]


def halves(g, x, axis=1):
    return g.node(ops.Split, axis, x, num_splits=2).results


def cast(g, x, *dtypes):
    for dtype in dtypes:
        x = g.cast(x, dtype=DType[dtype])
    return x


@pytest.mark.parametrize(
    ("model", "left"),
    [
        (lambda g, x: g.abs(g.neg(g.neg(x))), ["Abs"]),
        (lambda g, x: cast(g, x, "INT32", "INT64", "FLOAT32"), ["Cast", "Cast"]),
        (lambda g, x: cast(g, x, "INT32", "INT64", "INT32"), ["Cast"]),
        (lambda g, x: cast(g, x, "BOOL", "INT32", "FLOAT32"), ["Cast", "Cast"]),
        (lambda g, x: g.concatenation(x, g.concatenation(x, x, axis=-2), x), ["Concatenation"]),
        (lambda g, x: g.abs(g.concatenation(*halves(g, x), axis=-1)), ["Abs"]),
        (lambda g, x: g.abs(g.pack(*g.node(ops.Unpack, x, num=4).results)), ["Abs"]),
        (lambda g, x: g.sub(x, g.broadcast_to(g.sum(x, 0), [4, 6])), ["Sum", "Sub"]),
        (lambda g, x: g.maximum(g.minimum(x, 1), -1), ["ReluN1To1"]),
        (lambda g, x: g.relu(g.relu6(g.relu(x))), ["Relu6"]),
        (lambda g, x: g.minimum(g.relu6(x), 7), ["Relu6"]),
        (lambda g, x: g.maximum(g.mul(x, x), 0), ["Mul", "Relu"]),
        (lambda g, x: g.minimum(g.add(x, x, activation=Activation.RELU), 6), ["Add", "Relu6"]),
    ],
)
def test_chain_shrinks(model, left):
    assert_rewrites(SIMPLIFY, trace(model, X), into=left, inputs=WIDE)


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x: cast(g, x, "INT32", "FLOAT32"),
        lambda g, x: cast(g, x, "INT32", "UINT32", "INT64"),
        lambda g, x: cast(g, x, "FLOAT16", "FLOAT32"),
        lambda g, x: g.concatenation(g.concatenation(x, x, axis=1), np.ones((1, 12))),
        lambda g, x: [inner := g.concatenation(x, x), g.concatenation(inner, x)],
        lambda g, x: g.concatenation(g.concatenation(x, x, activation=Activation.RELU), x),
        lambda g, x: g.abs(g.concatenation(*reversed(halves(g, x)), axis=1)),
        lambda g, x: g.abs(g.concatenation(*halves(g, x), axis=0)),
        lambda g, x: g.add(x, g.broadcast_to(x, [2, 4, 6])),
        lambda g, x: g.maximum(g.minimum(x, 5), 0),
        lambda g, x: g.maximum(g.minimum(x, 0), 6),
        lambda g, x: g.relu(g.relu_n1_to_1(x)),
        lambda g, x: g.maximum(g.minimum(x, np.full((1, 1, 1), 6)), 0),
        lambda g, x: g.maximum(g.minimum(cast(g, x, "INT32"), 6), 0),
        lambda g, x: g.minimum(g.add(x, x), 6),
    ],
)
def test_near_miss_stays(model):
    assert_unchanged(SIMPLIFY, trace(model, X))


def test_concatenation_that_rescales_stays():
    def model(g, x):
        inner = g.concatenation(x, x, qparam=QParam(0.5, 0))
        return g.concatenation(inner, x, qparam=x.qparam)

    assert_unchanged(SIMPLIFY, trace(model, quantized(DType.UINT8, 4)))


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("min_max", lambda g, x: g.maximum(0, g.minimum(6, x))),
        ("min_max", lambda g, x: g.minimum(g.maximum(x, [0]), [6])),
        ("min_relu", lambda g, x: g.relu(g.minimum(x, 6))),
        ("min_relu", lambda g, x: g.minimum(g.relu(x), [6])),
    ],
)
def test_relu6_is_recognised(name, model):
    flag = Pipeline(passes=f"transform_{name}_to_relu6")
    assert_rewrites(flag, trace(model, X), into=["Relu6"], inputs=WIDE)


def guarded(n, axis, indices):
    return trace(lambda g, x, i: g.gather(x, g.floor_mod(g.add(i, n), n), axis=axis), X, indices)


@pytest.mark.parametrize(
    ("n", "axis", "indices", "left"),
    [
        (4, 0, i32(3), ["Gather"]),
        ([6], -1, i32(3), ["Gather"]),
        ([4], 0, i32(), ["Reshape", "Gather"]),
    ],
)
def test_gather_guard_goes_on_request(n, axis, indices, left):
    graph = guarded(n, axis, indices)
    assert_unchanged(SIMPLIFY, graph)
    assert_rewrites(Pipeline(passes="remove_gather_guard"), graph, into=left)


def test_other_modulus_is_no_guard():
    assert_unchanged(Pipeline(passes="remove_gather_guard"), guarded(4, 1, i32(3)))
