"""A scale or a shift moves into the constants of what produces its operand."""

from __future__ import annotations

import numpy as np

from circle_core import (
    Builder,
    Declined,
    DType,
    Node,
    Pass,
    QParam,
    Rewrite,
    Rounding,
    Value,
    ops,
    require,
)
from circle_core.patterns import ANY, Add, Div, Mul, Neg, Pattern, Sub, constant, op, weights

from .affine import as_affine, only_along
from .layers import absorb_after
from .limits import Limits
from .upstream import PASSABLE, Upstream, leads_to_constants, rebuilt

c = weights()
convolution = op(ops.Conv2D, ops.DepthwiseConv2D)()


def scale_of(operand: Pattern) -> Pattern:
    return Mul(operand, c) | Div(operand, c)


def shift_of(operand: Pattern) -> Pattern:
    return Add(operand, c) | Sub(operand, c)


class IntoProducer(Rewrite):
    """The search does the work, so ONE's passes differ only in where their patterns let it start."""

    default = False

    def replace(self, build: Builder, root: Node) -> Value:
        x, affine = as_affine(root)
        return rebuilt(build, Upstream(affine, Limits.of(self)).search(x))


class FuseAffineWithProducer(IntoProducer):
    """layer(x, W, b) * s + t  =  layer(x, W * s, b * s + t), across all that commutes with it

    Sub, Div and Neg count as shifts and scales. The constant of an earlier Add or Mul, or a table
    that is gathered from, serves as well as a layer.
    """

    name = "fuse_affine_with_producer"
    also_known_as = "moco::FuseBinaryIntoPreceding"
    default = True
    producer = op(*PASSABLE)(activation=ANY).where(leads_to_constants)
    pattern = scale_of(producer) | shift_of(producer) | Sub(c, producer) | Neg(producer)


class FuseMulWithConv(IntoProducer):
    """conv(x, W, b) * s  =  conv(x, W * s, b * s)"""

    name = "fuse_mul_with_conv"
    also_known_as = "FuseMulWithConvPass"
    pattern = scale_of(convolution)


class FuseMulWithFullyConnected(IntoProducer):
    """fc(x, W, b) * s  =  fc(x, W * s, b * s)"""

    name = "fuse_mul_with_fullyconnected"
    also_known_as = "FuseMulWithFullyConnectedPass"
    pattern = scale_of(op(ops.FullyConnected)())


class FuseMulWithRmsNorm(IntoProducer):
    """rms_norm(x, gamma) * s  =  rms_norm(x, gamma * s)"""

    name = "fuse_mul_with_rmsnorm"
    also_known_as = "FuseMulWithRmsNormPass"
    pattern = scale_of(op(ops.RmsNorm)())


class FuseAffineWithInstNorm(IntoProducer):
    """instance_norm(x, gamma, beta) * s + t  =  instance_norm(x, gamma * s, beta * s + t)"""

    name = "fuse_affine_with_instnorm"
    pattern = scale_of(op(ops.InstanceNorm)()) | shift_of(op(ops.InstanceNorm)())


class FuseAddWithConv(IntoProducer):
    """conv(x, W, b) + t  =  conv(x, W, b + t)"""

    name = "fuse_add_with_conv"
    also_known_as = "FuseAddWithConvPass"
    pattern = shift_of(convolution)


class FuseAddWithTConv(IntoProducer):
    """transpose_conv(x, W, b) + t  =  transpose_conv(x, W, b + t)"""

    name = "fuse_add_with_tconv"
    also_known_as = "FuseAddWithTConvPass"
    pattern = shift_of(op(ops.TransposeConv)())


class FuseAddWithFullyConnected(IntoProducer):
    """fc(x, W, b) + t  =  fc(x, W, b + t)

    In int16 the sum is rounded once instead of twice, so results may differ slightly.
    """

    name = "fuse_add_with_fully_connected"
    also_known_as = "FuseAddWithFullyConnectedPass"
    quantized = lossy = True
    pattern = Add(op(ops.FullyConnected)().named("layer"), constant("t"))

    def replace(self, build: Builder, root: Node, layer: ops.FullyConnected, t: Value) -> Value:  # type: ignore[override]
        if root.result.dtype is not DType.INT16:
            return super().replace(build, root)
        return build.like(layer, bias=_requantized_bias(layer, t))


def _requantized_bias(layer: ops.FullyConnected, t: Value) -> Value:
    """The bias plus `t`, in the units of the layer's accumulator."""
    x, channels = layer.input.qparam, layer.filter.static_shape[0]
    if not (x and x.is_per_tensor and layer.filter.qparam):
        raise Declined("the layer is not quantized")
    unit = np.broadcast_to(np.multiply(x.scale, layer.filter.qparam.scale), channels)
    total = np.zeros(channels)
    for term in filter(None, [t, layer.bias]):
        if not (term.is_quantized and term.qparam):
            raise Declined(f"{term.name!r} is not quantized")
        scale, zero_point = term.qparam.broadcast(term.rank)
        real = (term.data - zero_point) * scale.astype(np.float64)
        require(term.rank <= layer.result.rank, "the constant raises the rank")
        total += only_along(real, [term.rank - 1]).ravel()
    steps = np.divide(total, unit, out=np.zeros(channels), where=unit != 0)
    dtype = layer.bias.dtype if layer.bias else DType.INT64
    require((np.abs(steps) < dtype.limits[1]).all(), "the bias would overflow")
    return Value.constant(Rounding.HALF_AWAY(steps), dtype, qparam=QParam(unit, [0] * channels))


class BatchNormIntoProducer(Rewrite):
    default = False

    def replace(self, build: Builder, root: Node, mul: Node, layer: ops.Weighted) -> Value:
        affine = as_affine(mul)[1].then(as_affine(root)[1])
        return build.like(layer, **absorb_after(layer, affine, Limits.of(self)))


def batch_norm_of(kind: type[Node]) -> Pattern:
    return Add(Mul(op(kind)().named("layer"), weights()).named("mul"), weights())


class FuseBatchNormWithConv(BatchNormIntoProducer):
    """conv(x, W, b) * s + t  =  conv(x, W * s, b * s + t)"""

    name = "fuse_batchnorm_with_conv"
    also_known_as = "FuseBatchNormWithConvPass"
    pattern = batch_norm_of(ops.Conv2D)


class FuseBatchNormWithDwConv(BatchNormIntoProducer):
    """depthwise(x, W, b) * s + t  =  depthwise(x, W * s, b * s + t)"""

    name = "fuse_batchnorm_with_dwconv"
    also_known_as = "FuseBatchNormWithDwConvPass"
    pattern = batch_norm_of(ops.DepthwiseConv2D)


class FuseBatchNormWithTConv(BatchNormIntoProducer):
    """transpose_conv(x, W, b) * s + t  =  transpose_conv(x, W * s, b * s + t)"""

    name = "fuse_batchnorm_with_tconv"
    also_known_as = "FuseBatchNormWithTConvPass"
    pattern = batch_norm_of(ops.TransposeConv)


PASSES: list[type[Pass]] = [
    FuseAffineWithProducer,
    FuseBatchNormWithConv,
    FuseBatchNormWithDwConv,
    FuseBatchNormWithTConv,
    FuseMulWithConv,
    FuseMulWithFullyConnected,
    FuseMulWithRmsNorm,
    FuseAffineWithInstNorm,
    FuseAddWithConv,
    FuseAddWithTConv,
    FuseAddWithFullyConnected,
]
