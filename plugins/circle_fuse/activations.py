"""A clamp moves into the operator that produces its operand."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.ops import Activation
from circle_core.patterns import ANY, AbsorbsActivation, op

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
    quantized = True
    pattern = op(ops.Relu, ops.Relu6, ops.ReluN1To1)(
        AbsorbsActivation(activation=ANY, weights_format=ANY).named("producer")
    )

    def replace(self, build: Builder, root: Node, producer: ops.Activated) -> Value | None:
        require(producer.result.grid == root.result.grid, "the clamp requantizes")
        activation = COMBINED.get((producer.activation, type(root)))
        return activation and build.like(producer, activation=activation)


PASSES: list[type[Pass]] = [FuseActivationFunction]
