"""Convolutions and products, in the forms that particular runtimes need."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Builder, DType, Pass, QParam, Rewrite, Value, ops, require
from circle_core.ops import Activation
from circle_core.patterns import (
    Add,
    Conv2D,
    FullyConnected,
    Mul,
    TransposeConv,
    absent,
    var,
    weights,
)

from .lowering import Lowering, floats


class AddMissingBias(Lowering):
    """conv(x, W)  =  conv(x, W, zeros)"""

    name = "add_missing_bias"
    quantized = True
    pattern = Conv2D(var(), var(), absent())

    def replace(self, build: Builder, root: ops.Conv2D) -> Value:
        x, w = root.input, root.filter
        dtype, qparam = x.dtype, None
        if x.is_quantized and x.qparam and w.qparam:
            # The option's default stands for "not said".
            dtype = root.quantized_bias_type
            if dtype is DType.FLOAT32:
                dtype = DType.INT64 if x.dtype is DType.INT16 else DType.INT32
            scales = np.multiply(x.qparam.scale, w.qparam.scale)
            qparam = QParam(scales, np.zeros_like(scales))
        zeros = build.constant(np.zeros(w.static_shape[0]), dtype, qparam=qparam)
        return build.like(root, bias=zeros)


class SeparateTransposeConvActivation(Lowering):
    """transpose_conv(x, activation=RELU)  =  relu(transpose_conv(x)), and likewise RELU6"""

    name = "separate_transposeconv_activation"
    also_known_as = "XpSepActFromTransposeConvPass"
    quantized = True  # the weights may be
    pattern = TransposeConv(var(), var(), floats, activation={Activation.RELU, Activation.RELU6})

    def replace(self, build: Builder, root: ops.TransposeConv) -> Value:
        linear = build.like(root, activation=Activation.NONE)
        linear.shape, linear.has_rank = root.result.shape, True  # `output_shape` may be computed
        return build.activate(linear, root.activation)


class ReplaceMulAddWithDepthwiseConv(Rewrite):
    """x * gamma + beta  =  depthwise_conv(x, gamma, beta), for constants along the channels"""

    name = "replace_cw_mul_add_with_depthwise_conv"
    also_known_as = "ReplaceMulAddWithDepthwiseConvPass"
    default = False
    pattern = Add(Mul(var("x"), weights("gamma")), weights("beta"))

    def replace(self, build: Builder, x: Value, gamma: Value, beta: Value) -> Value:
        require(x.rank == 4 and not x.is_constant, "x is no computed image")

        def per_channel(constant: Value) -> Array:
            channels = x.shape[-1] or 0
            fits = constant.size == 1 or constant.shape[-1] == constant.size == channels
            require(channels and fits, "a constant doesn't run along the channels of x")
            return constant.data.ravel().repeat(channels // constant.size)

        return build.depthwise_conv2d(x, per_channel(gamma).reshape(1, 1, 1, -1), per_channel(beta))


def _is_computed(value: Value) -> bool:
    """False for weights, even if they are decoded or transposed first."""
    while isinstance(value.producer, ops.Transpose | ops.Dequantize | ops.Densify):
        value = value.producer.input
    return not value.is_stored


def _untransposed(matrices: Value) -> tuple[Value, bool]:
    """What BatchMatMul can read in place of `matrices`, and whether it must transpose that."""
    producer = matrices.producer
    if isinstance(producer, ops.Transpose) and producer.perm.is_constant:
        *batch, rows, columns = range(matrices.rank)
        if [axis % matrices.rank for axis in producer.perm.ints] == [*batch, columns, rows]:
            return producer.input, True
    return matrices, False


class ReplaceNonConstFCWithBatchMatMul(Lowering):
    """fully_connected(x, y, b)  =  batch_matmul(x, transpose(y)) + b, for computed y"""

    name = "replace_non_const_fc_with_batch_matmul"
    also_known_as = "ReplaceNonConstFCWithBatchMatMulPass"
    pattern = FullyConnected(floats, floats.where(_is_computed))

    def replace(self, build: Builder, root: ops.FullyConnected) -> Value:
        x, bias = root.input, root.bias
        if bias and bias.is_constant and not bias.data.any():
            bias = None

        inputs = root.filter.shape[-1]
        if x.rank < 2 or x.shape[-1] != inputs or inputs is None:
            require(inputs, "the rows' length is unknown")
            x = build.reshape(x, [-1, inputs])
        (x, adj_x), (y, swapped) = _untransposed(x), _untransposed(root.filter)
        product = build.batch_matmul(
            x, y, adj_x=adj_x, adj_y=not swapped, qparam=root.result.qparam
        )
        if product.rank != root.result.rank:
            shape = [-1 if dim is None else dim for dim in root.result.shape]
            product = build.reshape(product, shape)
        return build.add(product, bias) if bias else product


PASSES: list[type[Pass]] = [
    AddMissingBias,
    SeparateTransposeConvActivation,
    ReplaceMulAddWithDepthwiseConv,
    ReplaceNonConstFCWithBatchMatMul,
]
