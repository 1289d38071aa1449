import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, ops
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, i32, quantized, trace
from litert import assert_rewrites

SHAPE = (1, 4, 4, 2)
NO_PADDING = [[0, 0]] * 4


def strided(g, x, begin, end, strides=None, **masks):
    return g.strided_slice(x, begin, end, strides or [1] * len(begin), **masks)


IDENTITIES = [
    ("add", lambda g, x: g.add(np.zeros(2), x)),
    ("add", lambda g, x: g.add(x, 1e-40)),
    ("add", lambda g, x: g.sub(x, 0)),
    ("mul", lambda g, x: g.mul(x, np.ones(SHAPE))),
    ("div", lambda g, x: g.div(x, 1)),
    ("cast", lambda g, x: g.cast(x, dtype=DType.FLOAT32)),
    ("slice", lambda g, x: g.slice(x, [0] * 4, [1, -1, 4, -1])),
    ("strided_slice", lambda g, x: strided(g, x, [0] * 4, [1, 4, 99, 2])),
    ("strided_slice", lambda g, x: strided(g, x, [0, 2], [1, -1], begin_mask=2, end_mask=2)),
    ("split", lambda g, x: g.split(1, x, num_splits=1)),
    ("split", lambda g, x: g.split_v(x, [4], 1, num_splits=1)),
    ("copy", lambda g, x: g.pad(x, NO_PADDING)),
    ("copy", lambda g, x: g.mirror_pad(x, NO_PADDING)),
    ("copy", lambda g, x: g.tile(x, [1] * 4)),
    ("copy", lambda g, x: g.broadcast_to(x, SHAPE)),
    ("copy", lambda g, x: g.concatenation(x, axis=1)),
    ("copy", lambda g, x: g.resize_nearest_neighbor(x, [4, 4], half_pixel_centers=True)),
    ("arithmetic", lambda g, x: g.pow(x, 1)),
    ("arithmetic", lambda g, x: g.mean(x, [0], keep_dims=True)),
    ("arithmetic", lambda g, x: g.average_pool2d(x)),
    ("arithmetic", lambda g, x: g.resize_bilinear(x, [4, 4], align_corners=True)),
]

NEAR_MISSES = [
    lambda g, x: g.add(x, [0, 1]),
    lambda g, x: g.add(x, np.nan),
    lambda g, x: g.add(x, np.zeros((3, 1, 1, 1))),
    lambda g, x: g.mul(x, np.ones((1, 1, 1, 1, 1))),
    lambda g, x: g.mul(x, np.nan),
    lambda g, x: g.sub(0, x),
    lambda g, x: g.div(1, x),
    lambda g, x: g.cast(x, dtype=DType.INT32),
    lambda g, x: g.slice(x, [0, 1, 0, 0], [-1] * 4),
    lambda g, x: strided(g, x, [0, 0], [1, -1]),
    lambda g, x: strided(g, x, [0, 0], [1, 0], [1, -1], begin_mask=2, end_mask=2),
    lambda g, x: strided(g, x, [0], [1], shrink_axis_mask=1),
    lambda g, x: g.split(1, x, num_splits=2),
    lambda g, x: g.tile(x, [1, 2, 1, 1]),
    lambda g, x: g.concatenation(x, x, axis=1),
    lambda g, x: g.mean(x, [0]),
    lambda g, x: g.mean(x, [1], keep_dims=True),
    lambda g, x: g.max_pool2d(x, filter_h=2),
]

SIMPLIFY = Pipeline(plugins="simplify")


@pytest.mark.parametrize(("name", "identity"), IDENTITIES)
def test_identity_goes(name, identity):
    graph = trace(lambda g, x: g.abs(identity(g, x)), f32(*SHAPE))
    assert_rewrites(Pipeline(passes=f"remove_unnecessary_{name}"), graph, into=["Abs"])


@pytest.mark.parametrize("operator", NEAR_MISSES)
def test_near_miss_stays(operator):
    assert_unchanged(SIMPLIFY, trace(lambda g, x: g.abs(operator(g, x)), f32(*SHAPE)))


@pytest.mark.parametrize(
    "operator",
    [
        lambda g, x: g.slice(x, [1, 0], [-1, -1]),
        lambda g, x: strided(g, x, [0], [-1]),
        lambda g, x: g.pad(x, [[1, 0], [0, 0]]),
        lambda g, x: g.concatenation(x, x),
    ],
)
def test_an_unknown_dimension_is_not_taken_for_unchanged(operator):
    assert_unchanged(SIMPLIFY, trace(lambda g, x: g.abs(operator(g, x)), f32(None, 2)))


def test_activation_of_an_identity_stays():
    graph = trace(lambda g, x: g.add(x, 0, activation=Activation.RELU), f32(8))
    assert_rewrites(SIMPLIFY, graph, into=["Relu"])


def test_integers():
    assert_rewrites(SIMPLIFY, trace(lambda g, x: g.neg(g.add(x, 0)), i32(8)), into=["Neg"])
    rectified = trace(lambda g, x: g.add(x, 0, activation=Activation.RELU), i32(8))
    assert_unchanged(Pipeline(plugins="simplify", target="litert"), rectified)


def test_input_and_output_stay_two_tensors():
    assert_unchanged(SIMPLIFY, trace(lambda g, x: g.add(x, 0), f32(2)))


def test_quantized_copy_goes_unless_it_rescales():
    def padded(scale):
        return trace(
            lambda g, x: g.dequantize(g.node(ops.Pad, x, [[0, 0]], qparam=QParam(scale, 0)).result),
            quantized(DType.INT8, 4, scale=0.1),
        )

    assert_rewrites(SIMPLIFY, padded(0.1), into=["Dequantize"])
    assert_unchanged(SIMPLIFY, padded(0.2))


def test_dead_operators_go():
    graph = trace(lambda g, x: [g.neg(x), g.abs(x)][1], f32(2))
    assert_rewrites(SIMPLIFY, graph, into=["Abs"])
