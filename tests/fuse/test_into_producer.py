import pytest

from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, randn, trace
from circle_fuse.into_producer import FuseAddWithConv, FuseMulWithConv
from litert import assert_rewrites

FILTER, BIAS, SCALE = randn(4, 3, 3, 2), randn(4), randn(4, seed=1)
IMAGE = f32(1, 4, 4, 2)


@pytest.mark.parametrize("scale", [SCALE, SCALE.reshape(1, 1, 1, 4), 0.5])
def test_scale_moves_into_the_filter(scale):
    graph = trace(lambda g, x: g.mul(scale, g.conv2d(x, FILTER, BIAS)), IMAGE)
    assert_rewrites(FuseMulWithConv(), graph, into=["Conv2D"])


def test_shift_moves_into_the_bias_with_its_activation():
    graph = trace(
        lambda g, x: g.add(g.conv2d(x, FILTER, BIAS), SCALE, activation=Activation.RELU), IMAGE
    )
    assert_rewrites(FuseAddWithConv(), graph, into=["Conv2D"])


def test_scale_after_relu6_stays():
    graph = trace(
        lambda g, x: g.mul(g.conv2d(x, FILTER, activation=Activation.RELU6), SCALE), IMAGE
    )
    assert_unchanged(FuseMulWithConv(), graph)


def test_scale_along_the_width_stays():
    graph = trace(lambda g, x: g.mul(g.conv2d(x, FILTER), SCALE.reshape(4, 1)), IMAGE)
    assert_unchanged(FuseMulWithConv(), graph)
