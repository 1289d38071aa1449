"""What Keras and the ONNX converters spell out, although one operator does it."""

import numpy as np
import pytest

from circle_core import Context, DType, Pipeline, QParam
from circle_core.testing import assert_unchanged, f32, kinds, quantized, randn, tensor, trace
from circle_fuse.dilation import FuseDilatedConv
from circle_fuse.functions import FuseHardSwish, FuseLogSoftmax
from circle_fuse.group_norm import GroupNormByChannel
from circle_fuse.neighbours import MergeSiblingLayers
from circle_fuse.operators import Erf
from circle_fuse.upsampling import FuseUpsampling
from litert import assert_rewrites

DEFAULT = Pipeline(target="litert")


def dilated(
    g, x, rates=(2, 3), pads=((2, 3), (3, 4)), crops=((0, 1), (0, 1)), back=None, **options
):
    spread = g.space_to_batch_nd(x, rates, pads)
    y = g.conv2d(spread, randn(4, 3, 3, 2), randn(4), **{"padding": "VALID", **options})
    return g.batch_to_space_nd(y, back or rates, crops)


@pytest.mark.parametrize("batch", [2, None])
def test_a_dilated_convolution_is_one_operator_with_its_batch_norm(batch):
    def model(g, x):
        return g.relu(g.add(g.mul(dilated(g, x), randn(4)), randn(4, seed=1)))

    graph = trace(model, f32(batch, 7, 8, 2))
    assert_rewrites(DEFAULT, graph, into=["Conv2D"])
    assert (graph.nodes[0].dilation_h, graph.nodes[0].dilation_w) == (2, 3)


@pytest.mark.parametrize("axis", [1, 2])
def test_a_causal_dilated_convolution_over_one_axis(axis):
    def model(g, x):
        spread = g.expand_dims(g.space_to_batch_nd(x, [4], [[8, 3]]), axis)
        taps = np.expand_dims(randn(1, 3, 2), axis)
        y = g.depthwise_conv2d(spread, taps, randn(2), padding="VALID", activation="RELU6")
        return g.batch_to_space_nd(g.reshape(y, [-1, 3, 2]), [4], [[0, 3]])

    into = ["ExpandDims", "Pad", "DepthwiseConv2D", "Squeeze"]
    assert_rewrites(FuseDilatedConv(), trace(model, f32(None, 9, 2)), into=into)


def test_a_quantized_dilated_convolution_keeps_every_bit():
    def model(g, x):
        taps = g.constant(randn(4, 3, 3, 2) * 30, DType.INT8, qparam=QParam(0.01, 0))
        bias = g.constant([5, -9, 0, 70], qparam=QParam(0.001, 0))
        spread = g.space_to_batch_nd(x, [2, 2], [[2, 2], [2, 2]])
        y = g.conv2d(spread, taps, bias, padding="VALID", qparam=QParam(0.2, -3))
        return g.batch_to_space_nd(y, [2, 2], [[0, 0], [0, 0]])

    graph = trace(model, quantized(DType.INT8, 1, 6, 6, 2, zero_point=17))
    assert_rewrites(DEFAULT, graph, into=["Conv2D"])


@pytest.mark.parametrize(
    "change",
    [{"back": (3, 2)}, {"stride_h": 2}, {"padding": "SAME"}, {"crops": ((3, 0), (0, 1))}],
    ids=str,
)
def test_other_convolutions_between_the_shuffles_stay(change):
    assert_unchanged(
        FuseDilatedConv(), trace(lambda g, x: dilated(g, x, **change), f32(1, 7, 8, 2))
    )


def resized_by_a_fraction(g, x):
    return g.resize_nearest_neighbor(g.resize_nearest_neighbor(x, [5, 4]), [10, 8])


def repeated(g, x, axis, times, inner=True):
    """np.repeat as Keras spells it. Without `inner`, the whole axis is repeated."""
    multiples = [1] * (x.rank + 1)
    multiples[axis + inner] = times
    shape = [-1, *x.shape[1:]]
    shape[axis] *= times
    return g.reshape(g.tile(g.expand_dims(x, axis + inner), multiples), shape)


@pytest.mark.parametrize("batch", [2, None])
@pytest.mark.parametrize(("down", "across"), [(2, 2), (3, 1), (1, 4), (41, 3)])
def test_repeated_rows_and_columns_are_a_resize(down, across, batch):
    graph = trace(lambda g, x: repeated(g, repeated(g, x, 1, down), 2, across), f32(batch, 3, 4, 2))
    assert_rewrites(DEFAULT, graph, into=["ResizeNearestNeighbor"], tolerance=0)


@pytest.mark.parametrize(
    "stretch",
    [
        lambda g, x: g.broadcast_to(g.reshape(x, [1, 3, 1, 4, 1, 2]), [1, 3, 2, 4, 2, 2]),
        lambda g, x: g.tile(g.reshape(x, [1, 3, 4, 1, 2]), [1, 1, 2, 2, 1]),
        lambda g, x: g.tile(g.reshape(g.tile(x, [1, 1, 2, 1]), [1, 6, 4, 1, 2]), [1, 1, 1, 2, 1]),
    ],
)
def test_other_spellings_of_upsampling(stretch):
    graph = trace(lambda g, x: g.reshape(stretch(g, x), [1, 6, 8, 2]), f32(1, 3, 4, 2))
    assert_rewrites(Pipeline(), graph, into=["ResizeNearestNeighbor"], tolerance=0)


@pytest.mark.parametrize(
    ("model", "dtype"),
    [
        (lambda g, x: repeated(g, x, 1, 2, inner=False), DType.FLOAT32),
        (lambda g, x: repeated(g, x, 3, 2), DType.FLOAT32),
        (lambda g, x: repeated(g, x, 1, 2), DType.INT32),
        (resized_by_a_fraction, DType.FLOAT32),
    ],
)  # fmt: skip
def test_other_repeats_stay(model, dtype):
    assert_unchanged(FuseUpsampling(), trace(model, tensor(dtype, 1, 3, 4, 2)))


@pytest.mark.parametrize(
    "model",
    [
        lambda g, x: g.mul(g.mul(x, g.relu6(g.add(x, 3))), 1 / 6),
        lambda g, x: g.mul(x, g.div(g.add(x, 3, activation="RELU6"), 6)),
        lambda g, x: g.mul(g.relu_0_to_1(g.add(g.mul(x, 1 / 6), 0.5)), x),
    ],
)
def test_hard_swish(model):
    assert_rewrites(Pipeline(), trace(model, f32(4, 8)), into=["HardSwish"])


def test_another_ramp_is_no_hard_swish():
    graph = trace(lambda g, x: g.mul(g.mul(x, g.relu6(g.add(x, 2.5))), 1 / 6), f32(4, 8))
    assert_unchanged(FuseHardSwish(), graph)


def test_the_logarithm_of_a_softmax():
    graph = trace(lambda g, x: g.log(g.softmax(x)), f32(None, 8))
    assert_unchanged(FuseLogSoftmax(Context.standalone(target="xnnpack")), graph)
    assert_rewrites(DEFAULT, graph, into=["LogSoftmax"])
    assert_unchanged(FuseLogSoftmax(), trace(lambda g, x: g.log(g.softmax(x, beta=2.0)), f32(1, 8)))


def test_the_factor_of_a_hard_sigmoid_gate_moves_into_the_next_layer():
    def model(g, x):
        gate = g.mul(g.relu6(g.mean(x, [1, 2], keep_dims=True)), 1 / 6)
        return g.conv2d(g.mul(x, gate), randn(3, 1, 1, 4), randn(3))

    assert_rewrites(DEFAULT, trace(model, f32(1, 2, 2, 4)), into=["Mean", "Relu6", "Mul", "Conv2D"])


def test_a_scale_that_reaches_both_factors_of_a_product_stays():
    def model(g, x):
        y = g.mul(x, 3.0)
        return g.fully_connected(g.mul(y, g.mean(y, [1], keep_dims=True)), randn(3, 4))

    assert_unchanged(DEFAULT, trace(model, f32(2, 4)))


@pytest.mark.parametrize(("widths", "cut"), [((4, 4, 4), "Split"), ((6, 2, 2), "SplitV")])
def test_the_projections_of_an_attention_merge_on_request(widths, cut):
    def model(g, x):
        return [
            g.fully_connected(x, randn(n, 5, seed=i), randn(n) if i else None, keep_num_dims=True)
            for i, n in enumerate(widths)
        ]

    graph = trace(model, f32(None, 3, 5))
    assert_unchanged(DEFAULT, graph)
    assert_rewrites(MergeSiblingLayers(), graph, into=["FullyConnected", cut])


def test_layers_that_cut_other_rows_do_not_merge():
    graph = trace(lambda g, x: [g.fully_connected(x, randn(3, n)) for n in (2, 4)], f32(2, 4))
    assert_unchanged(MergeSiblingLayers(), graph)


def test_an_idiom_is_recognised_before_its_parts_are_lowered():
    graph = trace(lambda g, x: repeated(g, repeated(g, x, 1, 2), 2, 2), f32(1, 3, 4, 2))
    assert_rewrites(Pipeline(target="micro"), graph, into=["ResizeNearestNeighbor"])


def test_a_custom_erf_does_not_hold_a_model_to_what_micro_runs():
    def model(g, x):
        erf = g.node(Erf, g.div(x, 2**0.5), types=[x.type]).result
        return g.mul(g.mul(x, g.add(erf, 1)), 0.5)

    graph = trace(model, f32(1, 4))
    DEFAULT.run(graph.module)
    assert kinds(graph) == ["Gelu"]


def test_the_prelu_of_keras():
    def model(g, x, y):
        return g.add(g.relu(x), g.mul(randn(4), g.relu(g.neg(y))))

    assert_rewrites(DEFAULT, trace(lambda g, x: model(g, x, x), f32(2, 4)), into=["PRelu"])
    assert_unchanged(DEFAULT, trace(model, f32(2, 4), f32(2, 4)))


def test_a_negation_joins_a_constant_factor():
    assert_rewrites(DEFAULT, trace(lambda g, x: g.mul(randn(4), g.neg(x)), f32(4)), into=["Mul"])
    assert_rewrites(DEFAULT, trace(lambda g, x: g.div(g.neg(x), 3), f32(4)), into=["Div"])
    assert_unchanged(DEFAULT, trace(lambda g, x: g.mul(g.neg(x), x), f32(4)))


def test_a_norm_that_is_multiplied_out_shares_its_gain():
    def model(g, x, mean, gain, other):
        return g.add(g.mul(x, gain), g.sub(0.0, g.mul(other, mean)))

    given = f32(2, 4), f32(2, 1), f32(2, 1)
    graph = trace(lambda g, x, mean, gain: model(g, x, mean, gain, gain), *given)
    assert_rewrites(DEFAULT, graph, into=["Sub", "Mul"])
    assert_unchanged(DEFAULT, trace(model, *given, f32(2, 1)))


def group_norm(g, x, groups, perm=(0, 3, 1, 2)):
    """As PyTorch exports it, between two convolutions."""
    turned = g.transpose(x, perm)
    grouped = g.reshape(turned, [-1, groups, 4 * 5 * 6 // groups])
    centred = g.sub(grouped, g.mean(grouped, [2], keep_dims=True))
    variance = g.mean(g.mul(centred, centred), [-1], keep_dims=True)
    y = g.reshape(g.mul(centred, g.rsqrt(g.add(variance, 0.1))), [-1, *turned.shape[1:]])
    return g.transpose(g.mul(y, randn(turned.shape[1], 1, 1)), np.argsort(perm))


@pytest.mark.parametrize("batch", [1, 2, None])
@pytest.mark.parametrize("groups", [1, 2, 6])
def test_a_group_norm_needs_no_views(groups, batch):
    graph = trace(lambda g, x: group_norm(g, x, groups), f32(batch, 4, 5, 6))
    assert_rewrites(DEFAULT, graph)
    assert not {"Transpose", "Reshape"} & set(kinds(graph))


@pytest.mark.parametrize("grouping", [(4,), (2, (0, 3, 2, 1))])
def test_other_groups_stay(grouping):
    graph = trace(lambda g, x: group_norm(g, x, *grouping), f32(1, 4, 5, 6))
    assert_unchanged(GroupNormByChannel(), graph)
