"""Activations, borders, reductions and quotients, merged with the operator next to them."""

import itertools

import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam
from circle_core.ops import Activation, Padding
from circle_core.testing import assert_unchanged, f32, i32, quantized, randn, trace
from litert import assert_rewrites

RELU, VALID, SAME = Activation.RELU, Padding.VALID, Padding.SAME
DEFAULT = Pipeline(plugins=["fuse"])


def flag(name):
    return Pipeline(passes=[name])


@pytest.mark.parametrize(
    ("fused", "clamp"),
    [(Activation.NONE, "relu_n1_to_1"), (RELU, "relu6"), (Activation.RELU6, "relu")],
)
def test_clamp_moves_into_its_producer(fused, clamp):
    graph = trace(lambda g, x: getattr(g, clamp)(g.mul(x, g.neg(x), activation=fused)), f32(9))
    assert_rewrites(flag("fuse_activation_function"), graph, into=["Neg", "Mul"])


@pytest.mark.parametrize(
    "producer",
    [
        lambda g, x: g.l2_normalization(x),
        lambda g, x: g.add(x, x, activation=Activation.RELU_N1_TO_1),
    ],
)
def test_clamp_stays_where_it_would_mean_something_else(producer):
    assert_unchanged(DEFAULT, trace(lambda g, x: g.relu(producer(g, x)), f32(2, 4)))


def test_quantized_clamp_moves_only_if_it_does_not_requantize():
    def model(scale):
        def function(g, x):
            return g.relu6(g.add(x, x, qparam=QParam(0.1, -3)), qparam=QParam(scale, -3))

        return trace(function, quantized(DType.INT8, 64))

    assert_rewrites(DEFAULT, model(0.1), into=["Add"])
    assert_unchanged(DEFAULT, model(0.05))


def spatial(before, after):
    return [[0, 0], [before, after], [before, after], [0, 0]]


def padded_conv(length, paddings, size=3, stride=1, dilation=1):
    def model(g, x):
        window = {
            "stride_h": stride,
            "stride_w": stride,
            "dilation_h": dilation,
            "dilation_w": dilation,
        }
        y = g.pad(x, paddings)
        return g.conv2d(y, randn(2, size, size, y.shape[3]), randn(2), padding=VALID, **window)

    return trace(model, f32(1, length, length, 2))


@pytest.mark.parametrize(
    "case",
    [
        (6, spatial(1, 1)),
        (None, spatial(1, 1)),
        (6, spatial(0, 1), 3, 2),
        (7, spatial(1, 1), 3, 2),
        (6, spatial(0, 1), 2),
        (6, spatial(2, 2), 3, 1, 2),
        (6, spatial(1, 2), 4, 2),
    ],
)
def test_pad_becomes_same_padding(case):
    assert_rewrites(DEFAULT, padded_conv(*case), into=["Conv2D"])


@pytest.mark.parametrize(
    "case",
    [
        (6, spatial(1, 1), 3, 2),
        (None, spatial(1, 1), 3, 2),
        (6, spatial(1, 2)),
        (6, spatial(1, 0), 2),
        (6, [[0, 0], [1, 1], [1, 1], [0, 1]]),
    ],
)
def test_pad_that_differs_from_same_stays(case):
    assert_unchanged(DEFAULT, padded_conv(*case))


def test_quantized_pad_is_absorbed_bit_for_bit():
    def model(g, x):
        weights = g.constant(20 * randn(1, 3, 3, 2), DType.INT8, qparam=QParam(0.01, 0))
        bias = g.constant([5, -7], qparam=QParam(0.001, 0))
        y = g.pad(x, spatial(1, 1))
        return g.depthwise_conv2d(y, weights, bias, padding=VALID, qparam=QParam(0.2, 1))

    graph = trace(model, quantized(DType.INT8, 1, 4, 4, 2, zero_point=-20))
    assert_rewrites(DEFAULT, graph, into=["DepthwiseConv2D"])


def test_pool_absorbs_only_padding_that_it_ignores():
    def model(pad, pool="max_pool2d"):
        window = {"filter_h": 3, "filter_w": 3, "padding": VALID}
        return trace(lambda g, x: getattr(g, pool)(pad(g, x), **window), f32(1, 4, 4, 2))

    borders = spatial(1, 1)
    assert_rewrites(DEFAULT, model(lambda g, x: g.pad_v2(x, borders, -np.inf)), into=["MaxPool2D"])
    assert_rewrites(
        DEFAULT, model(lambda g, x: g.pad(g.relu(x), borders)), into=["Relu", "MaxPool2D"]
    )
    assert_unchanged(DEFAULT, model(lambda g, x: g.pad(x, borders)))
    assert_unchanged(DEFAULT, model(lambda g, x: g.pad(x, borders), "average_pool2d"))


def sliced_tconv(padding, length, begin, size, bias=True):
    def model(g, x):
        options = {"padding": padding, "stride_h": 2, "stride_w": 2}
        operands = [1, length, length, 3], randn(3, 4, 4, 2), x, randn(3) if bias else None
        return g.slice(g.transpose_conv(*operands, **options), begin, size)

    return trace(model, f32(1, 4, 4, 2))


@pytest.mark.parametrize(
    "case",
    [
        (VALID, 10, [0, 1, 1, 0], [1, 8, 8, 3]),
        (VALID, 10, [0, 0, 0, 1], [-1, -1, -1, -1]),
        (SAME, 8, [0, 0, 0, 0], [1, 7, 7, 2], False),
    ],
)
def test_slice_moves_into_a_transposed_convolution(case):
    assert_rewrites(flag("fuse_slice_with_tconv"), sliced_tconv(*case), into=["TransposeConv"])


@pytest.mark.parametrize(
    "case", [(SAME, 8, [0, 1, 1, 0], [1, 7, 7, 3]), (VALID, 10, [0, 0, 0, 0], [1, 6, 6, 3])]
)
def test_slice_that_no_padding_gives_stays(case):
    assert_unchanged(flag("fuse_slice_with_tconv"), sliced_tconv(*case))


@pytest.mark.parametrize(
    ("first", "second", "keep_dims"),
    list(itertools.product([[1], [-1, 3], [0, 2]], [[-1], [1], [0, 0]], [False, True])),
)
def test_two_means_become_one(first, second, keep_dims):
    def model(g, x):
        return g.mean(g.mean(x, first, keep_dims=keep_dims), second, keep_dims=keep_dims)

    assert_rewrites(flag("fuse_mean_with_mean"), trace(model, f32(None, 3, 4, 5)), into=["Mean"])


def test_other_reductions_merge_with_their_own_kind():
    graph = trace(
        lambda g, x: g.reduce_max(g.reduce_max(g.sum(g.sum(x, 0), 0), 0), 0), f32(2, 3, 4, 5)
    )
    assert_rewrites(DEFAULT, graph, into=["Sum", "ReduceMax"])


def test_means_stay_if_they_round_or_differ_in_keep_dims():
    assert_unchanged(DEFAULT, trace(lambda g, x: g.mean(g.mean(x, [0]), [0]), i32(2, 3, 4)))
    graph = trace(lambda g, x: g.mean(g.mean(x, [0], keep_dims=True), [1]), f32(2, 3, 4))
    assert_unchanged(DEFAULT, graph)


@pytest.mark.parametrize("c", [2.0, [[[2.0]]], randn(3)])
@pytest.mark.parametrize("d", [3.0, [[3.0]]])
def test_mul_and_div_share_one_constant(c, d):
    change = flag("fuse_mul_with_div")
    assert_rewrites(change, trace(lambda g, x: g.div(g.mul(x, c), d), f32(3)), into=["Mul"])
    graph = trace(lambda g, x: g.div(d, g.mul(c, g.abs(x)), activation=RELU), f32(3))
    assert_rewrites(change, graph, into=["Abs", "Div"])


@pytest.mark.parametrize(("c", "d"), [(1e30, 1e-30), (1e-30, 1e30), (1, 0)])
def test_quotient_out_of_range_is_not_formed(c, d):
    assert_unchanged(DEFAULT, trace(lambda g, x: g.div(g.mul(x, c), d), f32(3)))


@pytest.mark.parametrize("biases", [(randn(3), randn(3, seed=1)), (None, randn(3)), (None, None)])
def test_dense_layers_on_one_input_are_summed(biases):
    def model(g, x):
        pairs = zip([randn(3, 4), randn(3, 4, seed=1)], biases, strict=True)
        return g.add(
            *(g.fully_connected(x, *p, keep_num_dims=True) for p in pairs), activation=RELU
        )

    graph = trace(model, f32(2, 5, 4))
    assert_rewrites(flag("fuse_horizontal_fc_layers"), graph, into=["FullyConnected"])


def test_dense_layers_on_two_inputs_stay():
    def model(g, x, y):
        return g.add(g.fully_connected(x, randn(3, 4)), g.fully_connected(y, randn(3, 4)))

    assert_unchanged(DEFAULT, trace(model, f32(2, 4), f32(2, 4)))
