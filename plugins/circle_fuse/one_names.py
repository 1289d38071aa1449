"""ONE's names: what it calls our passes, and its flags that select a few cases of a general rule."""

from __future__ import annotations

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops
from circle_core.patterns import Add, Mul, Pattern, constant, op, weights

from . import (
    activations,
    borders,
    coded_weights,
    functions,
    into_consumers,
    into_producer,
    neighbours,
    norms,
    preactivation,
)
from .affine import as_affine
from .into_producer import IntoProducer, scale_of, shift_of
from .layers import absorb_after, requantized_bias
from .limits import Limits
from .neighbours import FuseReductions, nested
from .norms import FuseInstanceNormalization
from .rotary import FuseRotaryEmbedding, is_row

convolution = op(ops.Conv2D, ops.DepthwiseConv2D)()

ONE_CLASSES: dict[str, type[Pass]] = {
    "FuseActivationFunctionPass": activations.FuseActivationFunction,
    "FuseSliceWithTConvPass": borders.FuseSliceWithTConv,
    "FuseBCQPass": coded_weights.FuseBCQ,
    "FusePReluPass": functions.FusePRelu,
    "FuseGeluPass": functions.FuseGelu,
    "ReplaceWithFCGeluFCPass": functions.ReplaceWithFCGeluFC,
    "exo::FuseRsqrtPass": functions.FuseReciprocalRoot,
    "FuseRsqrtPass": functions.FuseRsqrt,
    "exo::FuseSquaredDifferencePass": functions.FuseSquaredDifference,
    "FuseMulToFullyConnectedWeightsPass": into_consumers.FuseMulToFullyConnectedWeights,
    "FuseAddToFullyConnectedBiasPass": into_consumers.FuseAddToFullyConnectedBias,
    "moco::FuseBinaryIntoPreceding": into_producer.FuseAffineWithProducer,
    "FuseMulWithDivPass": neighbours.FuseMulWithDiv,
    "FuseHorizontalFullyConnectedPass": neighbours.FuseHorizontalFullyConnected,
    "FuseRmsNormPass": norms.FuseRmsNorm,
    "exo::FuseInstanceNormPass": norms.FuseInstanceNormalization,
    "MakeBatchNormGammaPositivePass": preactivation.MakeBatchNormGammaPositive,
    "FusePreActivationBatchNormPass": preactivation.FusePreActivationBatchNorm,
}
for one_class, counterpart in ONE_CLASSES.items():
    counterpart.also_known_as = one_class


class FuseInstNorm(FuseInstanceNormalization):
    """(x - mean) / deviation * gamma + beta  =  instance_norm(x, gamma, beta)

    It takes sqrt(variance) + eps for sqrt(variance + eps), whatever eps is.
    """

    name = "fuse_instnorm"
    also_known_as = "FuseInstanceNormPass"
    lossy = True
    requires = ("fuse_affine_with_instnorm", "fuse_instnorm_views", "expand_instnorm_constants")


class FuseMeanWithMean(FuseReductions):
    """mean(mean(x, A), B)  =  mean(x, A ∪ B)"""

    name = "fuse_mean_with_mean"
    also_known_as = "FuseMeanWithMeanPass"
    default = False
    pattern = nested(ops.Mean)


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
        return build.like(layer, bias=requantized_bias(layer, t))


class FuseRoPE(FuseRotaryEmbedding):
    """x * cos + concat(-upper half of x, lower half) * sin  =  rope(x, sin, cos)

    The tables must be [1,1,1,D], since ONE's own kernels read only one row of them.
    """

    name = "fuse_rope"
    also_known_as = "FuseRoPEPass"
    default = False

    def takes(self, table: Value, x: Value) -> bool:
        return is_row(table, x)


PASSES: list[type[Pass]] = [
    FuseInstNorm,
    FuseRoPE,
    FuseMeanWithMean,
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
