"""ONE's names: what it calls our passes, and its flags that run only on request."""

from __future__ import annotations

from circle_core import Array, Builder, Node, Pass, Rewrite, Value, require
from circle_core.ops import Activation
from circle_core.patterns import (
    Add,
    Arithmetic,
    HardSwish,
    Mean,
    Mul,
    SquaredDifference,
    TransposeConv,
    constant,
    var,
    weights,
)

from . import norms, products, recurrent
from .broadcasts import stretched
from .elementwise import DecomposeElementwise, SeparateActivation
from .lowering import floats
from .reductions import SqueezeAfterReduction

ONE_CLASSES: dict[str, type[Pass]] = {
    "DecomposeSoftmaxPass": norms.DecomposeSoftmax,
    "ReplaceNonConstFCWithBatchMatMulPass": products.ReplaceNonConstFCWithBatchMatMul,
    "UnrollUnidirectionalSequenceLSTMPass": recurrent.UnrollUnidirectionalSequenceLSTM,
}
for one_class, counterpart in ONE_CLASSES.items():
    counterpart.also_known_as = one_class


class DecomposeHardSwish(DecomposeElementwise):
    """hard_swish(x)  =  x * relu6(x + 3) / 6"""

    name = "decompose_hardswish"
    also_known_as = "DecomposeHardSwishPass"
    default = False
    pattern = HardSwish(floats)


class DecomposeSquaredDifference(DecomposeElementwise):
    """squared_difference(x, y)  =  (x - y) * (x - y)"""

    name = "decompose_squared_difference"
    also_known_as = "ResolveSquaredDifference"
    default = False
    pattern = SquaredDifference()


class SeparateTransposeConvActivation(SeparateActivation):
    """transpose_conv(x, activation=RELU)  =  relu(transpose_conv(x)), and likewise RELU6"""

    name = "separate_transposeconv_activation"
    also_known_as = "XpSepActFromTransposeConvPass"
    default = False
    pattern = TransposeConv(var(), var(), floats, activation={Activation.RELU, Activation.RELU6})


class SqueezeAfterMean(SqueezeAfterReduction):
    """mean(x)  =  squeeze(mean(x, keep_dims))"""

    name = "squeeze_after_mean"
    also_known_as = "SqueezeReduceNode"
    default = False
    pattern = Mean(var(), constant(), keep_dims=False)


class ExpandBroadcastConst(Rewrite):
    """x + c  =  x + (c repeated to the result's shape), and likewise for -, * and /"""

    name = "expand_broadcast_const"
    also_known_as = "ExpandBroadcastConstPass"
    default = False
    pattern = Arithmetic(var(), weights("c")) | Arithmetic(weights("c"), var())

    def replace(self, build: Builder, root: Node, c: Value) -> Value:
        require(c.shape != root.result.static_shape, "the constant has the full shape")
        full = stretched(build, c, root.result.static_shape)
        return build.like(root, *(full if value is c else value for value in root.operands))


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


PASSES: list[type[Pass]] = [
    DecomposeHardSwish,
    DecomposeSquaredDifference,
    SeparateTransposeConvActivation,
    SqueezeAfterMean,
    ExpandBroadcastConst,
    ReplaceMulAddWithDepthwiseConv,
]
