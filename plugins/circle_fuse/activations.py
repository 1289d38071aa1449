"""Activations: fused into their producer, and recognised where they are spelled out."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops
from circle_core.ops import Activation
from circle_core.patterns import (
    ANY,
    Abs,
    AbsorbsActivation,
    Add,
    Mul,
    Relu,
    Sub,
    op,
    scalar,
    var,
    weights,
)

x = var("x")

COMBINED: dict[tuple[Activation, type[Node]], Activation] = {
    (Activation.NONE, ops.Relu): Activation.RELU,
    (Activation.RELU, ops.Relu): Activation.RELU,
    (Activation.RELU6, ops.Relu): Activation.RELU6,
    (Activation.NONE, ops.Relu6): Activation.RELU6,
    (Activation.RELU, ops.Relu6): Activation.RELU6,
    (Activation.RELU6, ops.Relu6): Activation.RELU6,
    (Activation.NONE, ops.ReluN1To1): Activation.RELU_N1_TO_1,
    (Activation.RELU_N1_TO_1, ops.ReluN1To1): Activation.RELU_N1_TO_1,
}
"""The one activation that does what a fused one and a following operator do."""


class FuseActivationFunction(Rewrite):
    """relu(op(x))  =  op(x, activation=RELU), and likewise for the other clamps"""

    name = "fuse_activation_function"
    also_known_as = "FuseActivationFunctionPass"
    pattern = op(ops.Relu, ops.Relu6, ops.ReluN1To1)(
        AbsorbsActivation(activation=ANY).named("producer")
    )

    def replace(self, build: Builder, root: Node, producer: ops.Activated) -> Value | None:
        activation = COMBINED.get((producer.activation, type(root)))
        return activation and build.like(producer, activation=activation)


class FusePRelu(Rewrite):
    """relu(x) + alpha * (x - |x|) / 2  =  prelu(x, alpha)"""

    name = "fuse_prelu"
    also_known_as = "FusePReluPass"
    pattern = Add(Relu(x), Mul(Mul(Sub(x, Abs(x)), weights("alpha")), scalar(0.5)))

    def replace(self, build: Builder, x: Value, alpha: Value) -> Value:
        return build.prelu(x, alpha)


PASSES: list[type[Pass]] = [FuseActivationFunction, FusePRelu]
