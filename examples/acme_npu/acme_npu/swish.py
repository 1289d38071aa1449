"""The device's own operator, its kernel, and the fusion that produces it."""

import numpy as np

from circle_core import Array, Attribute, Builder, Rewrite, Value, operand, ops
from circle_core.patterns import Logistic, Mul, scalar, var

x = var("x")


class Swish(ops.DeclaredCustom):
    custom_code = "AcmeSwish"

    input = operand()
    beta = Attribute(1.0)


def swish(node: Swish, x: Array) -> Array:
    return x * (1 + np.tanh(node.beta * x / 2)) / 2


class FuseSwish(Rewrite):
    """x * logistic(beta * x)  =  swish(x, beta)"""

    name = "acme_fuse_swish"
    pattern = Mul(x, Logistic(x | Mul(x, scalar(name="beta"))))
    before = ("fuse",)  # which would move beta into the weights of a layer

    def replace(self, build: Builder, x: Value, beta: Value | None) -> Value:
        return build.node(Swish, x, beta=beta.data.item() if beta else 1.0).result
