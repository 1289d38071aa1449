import math

import numpy as np
import pytest

from circle_core import DType, Module, Pipeline, QParam, ops
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, i32, kinds, quantized, randn, trace
from litert import assert_rewrites, run_on_litert

ALPHA, HALF_ROOT = randn(4), math.sqrt(0.5)
X = randn(3, 4)
DEFAULT = Pipeline(plugins=["fuse"])


def flag(name):
    return Pipeline(passes=[name])


def spelled_prelu(scale):
    return trace(lambda g, x: g.add(g.relu(x), scale(g, g.sub(x, g.abs(x)))), f32(3, 4))


@pytest.mark.parametrize(
    "scale",
    [
        lambda g, y: g.mul(g.mul(y, ALPHA), 0.5),
        lambda g, y: g.mul(ALPHA, g.mul(y, 0.5)),
        lambda g, y: g.mul(y, ALPHA),
    ],
)
@pytest.mark.parametrize("change", [DEFAULT, flag("fuse_prelu")])
def test_prelu_is_recognised(scale, change):
    assert_rewrites(change, spelled_prelu(scale), into=["PRelu"])


@pytest.mark.parametrize(("alpha", "half"), [(ALPHA, [[[0.5]]]), (randn(2, 3, 4), 0.5)])
def test_prelu_with_a_constant_of_higher_rank_stays(alpha, half):
    graph = spelled_prelu(lambda g, y: g.mul(g.mul(y, alpha), half))
    assert_unchanged(flag("fuse_prelu"), graph)


def erf_plus_one(g, x):
    return g.add(g.node(ops.Custom, x, custom_code="Erf", types=[x.type]).result, 1)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x * HALF_ROOT)) / 2


def assert_computes(graph, expected):
    """No runtime has Erf, so the graph that was cannot be the reference."""
    (found,) = run_on_litert(graph.module or Module([graph]), [X])
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x: g.mul(g.mul(x, erf_plus_one(g, g.mul(x, HALF_ROOT))), 0.5),
        lambda g, x: g.mul(erf_plus_one(g, g.mul(0.70710, x)), g.mul(0.5, x)),
        lambda g, x: g.mul(x, g.mul(0.5, erf_plus_one(g, g.div(x, math.sqrt(2))))),
    ],
)
@pytest.mark.parametrize("change", [DEFAULT, flag("fuse_gelu")])
def test_gelu_is_recognised(model, change):
    graph = trace(model, f32(3, 4))
    assert_rewrites(change, graph, into=["Gelu"], same_values=False)
    assert_computes(graph, gelu(X))


@pytest.mark.parametrize(
    "inner",
    [
        lambda g, x: g.mul(g.add(x, g.mul(g.pow(x, 3), 0.044715)), 0.7978846),
        lambda g, x: g.mul(g.add(x, g.mul(g.mul(g.mul(x, x), x), 0.044715)), 0.7978846),
        lambda g, x: g.mul(g.mul(x, 0.7978846), g.add(1, g.mul(g.mul(0.044715, x), x))),
    ],
)
def test_tanh_form_of_gelu_is_recognised(inner):
    graph = trace(lambda g, x: g.mul(g.mul(x, 0.5), g.add(g.tanh(inner(g, x)), 1)), f32(3, 4))
    assert_rewrites(DEFAULT, graph, into=["Gelu"], tolerance=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x, y: g.mul(g.mul(y, 0.5), erf_plus_one(g, g.mul(x, HALF_ROOT))),
        lambda g, x, y: g.mul(g.mul(x, 0.5), erf_plus_one(g, g.mul(x, 0.708))),
        lambda g, x, y: g.mul(g.mul(x, [[0.5]]), erf_plus_one(g, g.mul(x, HALF_ROOT))),
    ],
    ids=["two tensors", "other factor", "higher rank"],
)
def test_what_only_resembles_gelu_stays(model):
    graph = trace(model, f32(4), f32(4))
    flag("fuse_gelu").run(graph.module)
    assert len(graph) == 5


def dense_gelu_dense(first, narrowed):
    def model(g, x):
        gate = erf_plus_one(g, g.fully_connected(x, narrowed))
        y = g.mul(g.fully_connected(x, first), gate)
        return g.fully_connected(y, randn(2, 5), randn(2), activation=Activation.RELU)

    graph = trace(model, f32(3, 4))
    flag("replace_with_fc_gelu_fc").run(graph.module)
    return graph


def test_gelu_is_recognised_between_dense_layers():
    first = randn(5, 4)
    graph = dense_gelu_dense(first, first * HALF_ROOT)
    assert kinds(graph) == ["FullyConnected", "Gelu", "FullyConnected"]
    assert_computes(graph, np.maximum(2 * gelu(X @ first.T) @ randn(2, 5).T + randn(2), 0))


def test_tiny_unrelated_weights_are_no_gelu():
    assert "Gelu" not in kinds(dense_gelu_dense(1e-7 * randn(5, 4), 1e-7 * randn(5, 4, seed=1)))


@pytest.mark.parametrize("change", [DEFAULT, flag("fuse_rsqrt")])
def test_float_rsqrt_is_recognised(change):
    graph = trace(lambda g, x: g.div(1, g.sqrt(g.exp(x))), f32(4))
    assert_rewrites(change, graph, into=["Exp", "Rsqrt"])
    assert_unchanged(change, trace(lambda g, x: g.div(2, g.sqrt(x)), f32(4)))


def test_int16_rsqrt_is_recognised_only_on_request():
    def model(g, x):
        one = g.constant([32767], DType.INT16, qparam=QParam(1 / 32767, 0))
        return g.div(one, g.sqrt(x, qparam=QParam(0.01, 0)), qparam=QParam(0.002, 0))

    graph = trace(model, quantized(DType.INT16, 4))
    assert_unchanged(DEFAULT, graph)
    assert_rewrites(flag("fuse_rsqrt"), graph, into=["Rsqrt"], same_values=False)
    assert graph.outputs[0].qparam == QParam(0.002, 0)


@pytest.mark.parametrize("square", [lambda g, d: g.mul(d, d), lambda g, d: g.square(d)])
def test_squared_difference_is_recognised(square):
    graph = trace(lambda g, x, y: square(g, g.sub(x, y)), f32(3, 4), f32(4))
    assert_rewrites(DEFAULT, graph, into=["SquaredDifference"])
    assert_unchanged(
        DEFAULT, trace(lambda g, x, y: [d := g.sub(x, y), square(g, d)], f32(4), f32(4))
    )
    assert_unchanged(DEFAULT, trace(lambda g, x, y: square(g, g.sub(x, y)), i32(4), i32(4)))
