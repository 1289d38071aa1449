import numpy as np
import pytest

from circle_core import Context, DType, Pipeline, QParam, Target, ops
from circle_core.testing import assert_unchanged, f32, kinds, quantized, randn, trace
from circle_layout.cancel import CancelReshapes, CancelTransposes, CancelUnitAxes
from litert import assert_rewrites

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]
PADS = [[0, 0], [0, 0], [1, 0], [0, 2]]


def conv(g, x):
    """As an exporter of NCHW models writes it."""
    channels = x.shape[1]
    y = g.conv2d(g.transpose(x, TO_NHWC), randn(channels, 1, 1, channels), randn(channels))
    return g.transpose(y, TO_NCHW)


def in_nchw(body):
    return lambda g, x: g.transpose(body(g, g.transpose(x, TO_NCHW)), TO_NHWC)


@pytest.mark.parametrize("batch", [2, None])
@pytest.mark.parametrize(
    "body",
    [
        lambda g, x: g.sub(randn(4, 1, 1), x),
        lambda g, x: g.prelu(x, randn(4, 1, 1)),
        lambda g, x: g.mul(x, g.logistic(g.mean(x, [-1, 2], keep_dims=True))),
        lambda g, x: g.select_v2(g.less(x, 0.0), randn(6), x),
        lambda g, x: g.pad(x, PADS),
        lambda g, x: g.pad_v2(x, PADS, 2.0),
        lambda g, x: g.mirror_pad(x, PADS),
        lambda g, x: g.tile(x, [1, 2, 1, 3]),
        lambda g, x: g.slice(x, [0, 1, 0, 2], [-1, 2, 3, -1]),
        lambda g, x: g.strided_slice(x, [0, 1, 2, 3], [0, 3, 0, 5], [1, 1, 2, 1], begin_mask=8, end_mask=5),
        lambda g, x: g.strided_slice(x, [0, 1], [0, 4], [1, 2], ellipsis_mask=1),
        lambda g, x: g.gather(x, [3, 0], axis=1),
        lambda g, x: g.cumsum(g.reverse_v2(x, [-1]), 1),
        lambda g, x: g.resize_bilinear(x, [4, 9], align_corners=True),
        lambda g, x: g.concatenation(g.relu(x), x, axis=-3),
        lambda g, x: g.add(*g.node(ops.Split, 1, x, num_splits=2).results),
        lambda g, x: g.add(*g.node(ops.SplitV, x, [1, -1], -1, num_splits=2).results),
    ],
)  # fmt: skip
def test_operators_follow_the_layout(body, batch):
    graph = trace(in_nchw(body), f32(batch, 5, 6, 4))
    assert_rewrites(CancelTransposes(), graph, into=kinds(graph)[1:-1])


def test_residual_blocks_keep_only_the_transposes_of_the_interface():
    def model(g, x):
        for _ in range(3):
            x = g.relu(g.add(x, g.mul(conv(g, x), randn(3, 1, 1))))
        return x

    block = ["Conv2D", "Mul", "Add", "Relu"]
    graph = trace(model, f32(1, 3, 4, 5))
    assert_rewrites(CancelTransposes(), graph, into=["Transpose", *block * 3, "Transpose"])


def test_a_residual_branch_reuses_the_transpose_of_its_input():
    graph = trace(lambda g, x: conv(g, g.add(x, conv(g, x))), f32(1, 3, 4, 5))
    into = ["Transpose", "Conv2D", "Add", "Conv2D", "Transpose"]
    assert_rewrites(CancelTransposes(), graph, into=into)


def test_the_last_transpose_makes_way_for_a_fusion():
    graph = trace(lambda g, x: g.relu(g.mul(conv(g, x), randn(3, 1, 1))), f32(1, 3, 4, 5))
    assert_rewrites(Pipeline(), graph, into=["Transpose", "Conv2D", "Transpose"])


def test_a_transpose_moves_to_the_smaller_side_of_a_pad():
    graph = trace(lambda g, x: g.transpose(g.pad(x, PADS), TO_NHWC), f32(1, 3, 4, 5))
    assert_rewrites(CancelTransposes(), graph, into=["Transpose", "Pad"])


def test_reshapes_of_a_single_channel_count_as_transposes():
    def model(g, x):
        return g.reshape(g.pad(g.reshape(x, [1, 1, 4, 5]), PADS), [1, 5, 7, 1])

    assert_rewrites(CancelTransposes(), trace(model, f32(1, 4, 5, 1)), into=["Pad"])


@pytest.mark.parametrize(
    "passes", ["", "convert_nchw_to_nhwc,remove_redundant_transpose,fuse_transpose_with_mean"]
)
def test_two_means_absorb_the_transpose(passes):
    graph = trace(lambda g, x: g.mean(g.mean(conv(g, x), [3]), [2]), f32(1, 3, 4, 5))
    assert_rewrites(Pipeline(passes=passes), graph)
    assert kinds(graph).count("Transpose") == 1


def test_constants_quantized_by_channel_take_their_axis_along():
    scales = QParam([0.1, 0.2, 0.3, 0.4], [0] * 4, axis=1)

    def body(g, x):
        stored = g.constant(np.arange(24).reshape(1, 4, 1, 6), DType.INT8, qparam=scales)
        return g.add(x, g.dequantize(stored, dtype=DType.FLOAT32))

    graph = trace(in_nchw(body), f32(1, 5, 6, 4))
    assert_rewrites(CancelTransposes(), graph, into=["Dequantize", "Add"])
    assert graph.nodes[0].input.qparam.axis == 3


def test_quantized_arithmetic_stays_exact_and_keeps_its_names():
    def body(g, x):
        return g.relu(g.add(x, x, qparam=QParam(0.3, 1), name="sum"), qparam=QParam(0.2, -5))

    graph = trace(in_nchw(body), quantized(DType.INT8, 1, 5, 6, 4))
    assert_rewrites(CancelTransposes(), graph, into=["Add", "Relu"])
    assert graph.find("sum") is graph.nodes[0].result


def shared_weights(g, x):
    large = g.constant(randn(1, 20, 20, 20))
    return in_nchw(lambda g, x: g.add(x, large))(g, x), large


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (lambda g, x, y: g.add(g.transpose(x, [1, 0]), y), [f32(2, 3), f32(3, 2)]),
        (lambda g, x: g.tanh(g.transpose(x, [1, 0])), [f32(2, 3)]),
        (in_nchw(lambda g, x: g.softmax(x)), [f32(1, 5, 6, 4)]),
        (shared_weights, [f32(1, 20, 20, 20)]),
        (
            lambda g, x: g.mean(g.transpose(x, TO_NCHW), [2, 3], qparam=x.qparam),
            [quantized(DType.INT8, 1, 5, 6, 4)],
        ),
        # One transpose fewer, but of far more elements.
        (
            lambda g, x, y: g.add(g.transpose(x, [1, 2, 0]), g.transpose(y, [1, 2, 0])),
            [f32(9, 2, 1), f32(9, 1, 9)],
        ),
    ],
)
def test_moves_that_do_not_pay_or_are_not_exact(model, inputs):
    assert_unchanged(CancelTransposes(), trace(model, *inputs))


def test_a_target_may_forbid_the_new_operators():
    picky = Target("picky", accepts=lambda node: node.options.get("axis") != 3)
    graph = trace(in_nchw(lambda g, x: g.concatenation(x, x, axis=1)), f32(1, 5, 6, 4))
    assert_unchanged(CancelTransposes(Context.standalone(target=picky)), graph)


@pytest.mark.parametrize(
    "change", [CancelReshapes(), Pipeline(passes="remove_unnecessary_reshape")]
)
def test_reshapes_cancel_across_constants(change):
    def model(g, x, y):
        total = g.add(g.reshape(x, [6, 4]), g.tanh(g.reshape(y, [6, 4])))
        return g.reshape(g.mul(total, randn(4)), [2, 3, 4])

    assert_rewrites(change, trace(model, f32(2, 3, 4), f32(2, 3, 4)), into=["Tanh", "Add", "Mul"])


def test_reshapes_around_a_batch_matmul_go():
    def model(g, x, y):
        product = g.batch_matmul(g.reshape(x, [6, 4, 5]), g.reshape(y, [6, 5, 2]))
        return g.reshape(g.softmax(product), [2, 3, 4, 2])

    graph = trace(model, f32(2, 3, 4, 5), f32(2, 3, 5, 2))
    assert_rewrites(CancelReshapes(), graph, into=["BatchMatMul", "Softmax"])


def test_a_reduction_absorbs_the_reshape_of_its_input():
    graph = trace(lambda g, x: g.mean(g.reshape(x, [2, 12, 5]), [1]), f32(2, 3, 4, 5))
    assert_rewrites(CancelReshapes(), graph, into=["Mean"])


@pytest.mark.parametrize(
    "body", [lambda g, x: g.add(x, randn(4)), lambda g, x: g.softmax(x)], ids=["add", "softmax"]
)
def test_reshapes_stay_around_operators_that_need_their_axes(body):
    graph = trace(lambda g, x: g.reshape(body(g, g.reshape(x, [3, 4])), [2, 6]), f32(2, 6))
    assert_unchanged(CancelReshapes(), graph)


@pytest.mark.parametrize(
    ("model", "into"),
    [
        (lambda g, x: g.node(ops.Unpack, x, num=4, axis=1).results, ["Unpack"]),
        (lambda g, x: g.arg_max(x, 1), ["ArgMax"]),
        (lambda g, x: g.gather(x, 2, axis=1), ["Gather"]),
        (lambda g, x: g.strided_slice(x, [0, -1], [2, 0], [1, 1], shrink_axis_mask=2), ["StridedSlice"]),
        (lambda g, x: g.transpose(g.tanh(g.sum(x, [2])), [0, 2, 1]), ["Sum", "Tanh"]),
        (lambda g, x: g.transpose(g.pack(x, g.tanh(x)), [0, 1, 3, 4, 2]), ["Tanh", "Pack"]),
    ],
)  # fmt: skip
def test_operators_that_drop_or_add_an_axis_follow_too(model, into):
    graph = trace(lambda g, x: model(g, g.transpose(x, TO_NCHW)), f32(2, 5, 6, 4))
    assert_rewrites(Pipeline(plugins="layout"), graph, into=into)


@pytest.mark.parametrize(
    "layer",
    [
        lambda g, x: g.resize_nearest_neighbor(x, [12, 7]),
        lambda g, x: g.transpose_conv([1, 12, 5, 2], randn(2, 3, 2, 4), x, randn(2), stride_h=2),
        lambda g, x: g.conv2d(x, randn(2, 3, 2, 4), randn(2), dilation_h=2),
        lambda g, x: g.depthwise_conv2d(x, randn(1, 1, 3, 4), randn(4), stride_w=2),
        lambda g, x: g.average_pool2d(x, filter_h=3, filter_w=2, stride_h=2),
    ],
)
def test_layers_follow_a_swap_of_height_and_width(layer):
    def between(perm):
        return lambda g, x: g.transpose(layer(g, g.transpose(x, perm)), perm)

    graph = trace(between([0, 2, 1, 3]), f32(1, 5, 6, 4))
    assert_rewrites(CancelTransposes(), graph, into=kinds(graph)[1:-1])
    assert_unchanged(CancelTransposes(), trace(between([0, 3, 2, 1]), f32(1, 4, 5, 6)))


def conv1d(g, x):
    """As Keras writes it."""
    y = g.conv2d(g.expand_dims(x, -3), randn(4, 1, 3, x.shape[2]), randn(4), padding="VALID")
    return g.squeeze(y, squeeze_dims=[-3])


@pytest.mark.parametrize("batch", [1, 2, None])
def test_the_views_around_1d_convolutions_cancel(batch):
    def model(g, x):
        x = conv1d(g, x)
        x = g.add(x, conv1d(g, g.pad(x, [[0, 0], [2, 0], [0, 0]])))
        return conv1d(g, g.concatenation(x, g.softmax(x), axis=2))

    graph = trace(model, f32(batch, 9, 4))
    inner = ["Conv2D", "Pad", "Conv2D", "Add", "Softmax", "Concatenation", "Conv2D"]
    assert_rewrites(CancelUnitAxes(), graph, into=["ExpandDims", *inner, "Squeeze"])


def test_an_axis_that_is_padded_does_not_go():
    def model(g, x):
        return g.reshape(g.pad(g.expand_dims(x, 1), [[0, 0], [1, 0], [0, 0]]), [4, 3])

    assert_unchanged(CancelUnitAxes(), trace(model, f32(2, 3)))
