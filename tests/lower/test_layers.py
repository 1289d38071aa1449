import numpy as np
import pytest

from circle_core import DType, Pipeline, QParam, Value
from circle_core.ops import Activation
from circle_core.testing import assert_unchanged, f32, quantized, randn, trace
from litert import assert_rewrites, assert_same_values

RELU = {"activation": Activation.RELU}
GAMMA, BETA = randn(3), randn(3, seed=1)
TO_DEPTHWISE = Pipeline(passes="replace_cw_mul_add_with_depthwise_conv")
TO_MATMUL = Pipeline(passes="replace_non_const_fc_with_batch_matmul")


@pytest.mark.parametrize(
    ("dtype", "bias_type"),
    [(DType.FLOAT32, DType.FLOAT32), (DType.INT8, DType.INT32), (DType.INT16, DType.INT64)],
)
def test_litert_gets_zeros_for_a_missing_bias(dtype, bias_type):
    def convolution(has_bias):
        x, weights, bias = Value(*f32(1, 4, 4, 2)), randn(2, 1, 1, 2), np.zeros(2)
        if dtype is not DType.FLOAT32:
            x = quantized(dtype, *x.shape, scale=0.5)
            weights = Value.constant(weights * 9, DType.INT8, qparam=QParam([0.02, 0.04], [0, 0]))
            bias = Value.constant(bias, bias_type, qparam=QParam([0.01, 0.02], [0, 0]))
        return trace(
            lambda g, x: g.conv2d(x, weights, bias if has_bias else None, qparam=x.qparam), x
        )

    graph, expected = convolution(False), convolution(True)
    assert_unchanged(Pipeline(target="circle"), graph)
    Pipeline(target="litert").run(graph.module)
    assert graph.nodes[0].bias.qparam == expected.nodes[0].bias.qparam
    assert_same_values(expected, graph)


@pytest.mark.parametrize("is_computed", [False, True])
def test_transpose_conv_gives_up_its_activation_on_request(is_computed):
    def model(g, x):
        shape = g.shape(x) if is_computed else x.shape
        return g.transpose_conv(shape, randn(2, 3, 3, 2), x, types=[x.type], **RELU)

    graph = trace(model, f32(1, 4, 4, 2))
    assert_unchanged(Pipeline(plugins="lower"), graph)
    left = ["Shape"] * is_computed + ["TransposeConv", "Relu"]
    assert_rewrites(Pipeline(passes="separate_transposeconv_activation"), graph, into=left)


@pytest.mark.parametrize("gamma", [GAMMA, GAMMA.reshape(1, 1, 1, 3), 2])
def test_scale_and_shift_become_a_depthwise_conv(gamma):
    graph = trace(lambda g, x: g.add(BETA, g.mul(x, gamma), **RELU), f32(None, 3, 3, 3))
    assert_rewrites(TO_DEPTHWISE, graph, into=["DepthwiseConv2D"])


@pytest.mark.parametrize(
    ("x", "scale"),
    [
        (f32(1, 3, 3, 3), lambda g, x: g.mul(x, GAMMA, **RELU)),
        (f32(1, 3, 3, 3), lambda g, x: g.mul(x, GAMMA.reshape(3, 1))),
        (f32(1, 3, 3, 1), lambda g, x: g.mul(x, GAMMA)),
        (f32(3, 3), lambda g, x: g.mul(x, GAMMA)),
    ],
)
def test_other_scales_stay(x, scale):
    assert_unchanged(TO_DEPTHWISE, trace(lambda g, x: g.add(scale(g, x), BETA), x))


@pytest.mark.parametrize(
    ("x", "model", "left"),
    [
        (f32(None, 3), lambda g, x, y: g.fully_connected(x, y, np.zeros(3), **RELU), "@ Relu"),
        (f32(2, 3), lambda g, x, y: g.fully_connected(x, y, BETA, **RELU), "@ Add"),
        (f32(3), lambda g, x, y: g.fully_connected(x, y, x), "Reshape @ Add"),
        (f32(2, 6), lambda g, x, y: g.fully_connected(x, y), "Reshape @"),
        (f32(None, 2, 3), lambda g, x, y: g.fully_connected(x, y), "@ Reshape"),
        (
            f32(3, 2),
            lambda g, x, y: g.fully_connected(*(g.transpose(v, [1, 0]) for v in (x, y))),
            "@",
        ),
        (
            f32(2, 2, 3),
            lambda g, x, y: g.fully_connected(g.transpose(x, [1, 0, 2]), y, keep_num_dims=True),
            "Transpose @",
        ),
    ],
)
def test_computed_weights_make_a_batch_matmul(x, model, left):
    left = left.replace("@", "BatchMatMul").split()
    assert_rewrites(TO_MATMUL, trace(model, x, f32(3, 3)), into=left)


@pytest.mark.parametrize(
    "weights",
    [
        lambda g: randn(3, 3),
        lambda g: g.transpose(randn(3, 3), [1, 0]),
        lambda g: g.dequantize(g.constant(randn(3, 3), DType.FLOAT16)),
    ],
)
def test_stored_weights_stay(weights):
    assert_unchanged(TO_MATMUL, trace(lambda g, x: g.fully_connected(x, weights(g)), f32(2, 3)))


def test_quantized_product_stays_since_batch_matmul_rounds_otherwise():
    x, y = quantized(DType.INT8, 4, 8), quantized(DType.INT8, 3, 8)
    graph = trace(lambda g, x, y: g.fully_connected(x, y, qparam=x.qparam), x, y)
    assert_unchanged(TO_MATMUL, graph)
