"""Elementwise operators in simpler ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from circle_core import Builder, Declined, Node, Pass, Value, ops, require
from circle_core.ops import Activation
from circle_core.patterns import Activated, op

from .lowering import Lowering, floats

_MAX_FACTORS = 8
"""Each factor of a power is an operator. Models have squares and cubes, and seldom more."""


def square(build: Builder, x: Value) -> Value:
    return build.mul(x, x)


def negated(build: Builder, x: Value) -> Value:
    return x.derive(np.negative) if x.is_constant else build.mul(x, -1)


def reciprocal(divisor: Value) -> Value:
    require(divisor.is_constant, "the divisor is computed")
    sizes, tiny = np.abs(divisor.data), np.finfo(np.float32).tiny
    require(np.all((sizes >= tiny) & (sizes <= 1 / tiny)), "a divisor has no reciprocal in float32")
    return divisor.derive(np.reciprocal)


def power(build: Builder, x: Value, exponents: Value) -> Value:
    """Products and roots. Other powers have no spelling that is right for every x."""
    require(exponents.size == 1 and exponents.rank <= x.rank, "it has several exponents")
    exponent = exponents.data.item()
    if abs(exponent) == 0.5:
        return build.sqrt(x) if exponent > 0 else build.rsqrt(x)
    if abs(exponent) not in range(1, _MAX_FACTORS + 1):
        raise Declined(f"the exponent {exponent:g} is no small whole number")
    product = reduce(build.mul, [x] * int(abs(exponent)))
    return product if exponent > 0 else build.div(1, product)


def sign(build: Builder, x: Value) -> Value:
    return build.select_v2(build.greater(x, 0), 1.0, build.select_v2(build.less(x, 0), -1.0, x))


def clamp(build: Builder, x: Value, low: float, high: float) -> Value:
    return build.minimum(build.maximum(x, low), high)


def hard_swish(build: Builder, x: Value) -> Value:
    return build.mul(x, build.mul(build.relu6(build.add(x, 3)), 1 / 6))


def leaky_relu(build: Builder, x: Value, slope: Value | float) -> Value:
    return build.add(build.relu(x), build.mul(build.minimum(x, 0), slope))


def elu(build: Builder, x: Value) -> Value:
    return build.add(build.relu(x), build.sub(build.exp(build.minimum(x, 0)), 1))


def tanh_gelu(build: Builder, x: Value) -> Value:
    """x / 2 * (1 + tanh(√(2/π) * (x + 0.044715 x³)))"""
    scale = math.sqrt(2 / math.pi)
    cubic = build.mul(x, build.add(build.mul(square(build, x), 0.044715 * scale), scale))
    return build.mul(build.mul(x, 0.5), build.add(build.tanh(cubic), 1))


def exact_gelu(build: Builder, x: Value) -> Value:
    """relu(x) - |x| * erfc(|x| / √2) / 2, to the precision of float32, as there is no Erf"""
    size = build.abs(x)
    t = build.div(1, build.add(build.mul(size, ops.ERFC_P / math.sqrt(2)), 1))
    series = build.mul(t, ops.ERFC_A[-1] / 2)
    for coefficient in reversed(ops.ERFC_A[:-1]):
        series = build.mul(build.add(series, coefficient / 2), t)
    tail = build.mul(series, build.exp(build.mul(square(build, x), -0.5)))
    return build.sub(build.relu(x), build.mul(size, tail))


FORMULAS: dict[type[Node], Callable[[Builder, Any], Value]] = {
    ops.Abs: lambda build, node: build.maximum(node.input, negated(build, node.input)),
    ops.AddN: lambda build, node: reduce(build.add, node.inputs),
    ops.Ceil: lambda build, node: negated(build, build.floor(negated(build, node.input))),
    ops.Div: lambda build, node: build.mul(node.x, reciprocal(node.y)),
    ops.Elu: lambda build, node: elu(build, node.input),
    ops.FloorDiv: lambda build, node: build.floor(build.div(node.x, node.y)),
    ops.Gelu: lambda build, node: (tanh_gelu if node.approximate else exact_gelu)(
        build, node.input
    ),
    ops.HardSwish: lambda build, node: hard_swish(build, node.input),
    ops.LeakyRelu: lambda build, node: leaky_relu(build, node.input, node.alpha),
    ops.Minimum: lambda build, node: negated(
        build, build.maximum(negated(build, node.x), negated(build, node.y))
    ),
    ops.Neg: lambda build, node: negated(build, node.input),
    ops.Pow: lambda build, node: power(build, node.x, node.y),
    ops.PRelu: lambda build, node: leaky_relu(build, node.x, node.y),
    ops.Relu: lambda build, node: build.maximum(node.input, 0),
    ops.Relu6: lambda build, node: clamp(build, node.input, 0, 6),
    ops.Relu0To1: lambda build, node: clamp(build, node.input, 0, 1),
    ops.ReluN1To1: lambda build, node: clamp(build, node.input, -1, 1),
    ops.Rsqrt: lambda build, node: build.div(1, build.sqrt(node.input)),
    ops.Sign: lambda build, node: sign(build, node.input),
    ops.Square: lambda build, node: square(build, node.input),
    ops.SquaredDifference: lambda build, node: square(build, build.sub(node.x, node.y)),
    ops.Sub: lambda build, node: build.add(node.x, negated(build, node.y)),
}


class DecomposeElementwise(Lowering):
    """Sub, Div by a constant, Gelu, PRelu, HardSwish, Square, Pow and the like  =  their formulas"""

    name = "decompose_elementwise"
    pattern = op(*FORMULAS)(floats)

    def replace(self, build: Builder, root: Node) -> Value:
        return FORMULAS[type(root)](build, root)


class SeparateActivation(Lowering):
    """op(x, activation=RELU)  =  relu(op(x)), and likewise for the other activations"""

    name = "separate_activation"
    quantized = True
    pattern = Activated().where(lambda node: node.activation in ops.ACTIVATION_OPERATORS)

    def replace(self, build: Builder, root: ops.Activated) -> Value:
        is_exact = root.activation in ops.CLAMPS or not root.result.is_quantized
        require(is_exact, "the range before the activation is unknown")
        linear = build.like(root, activation=Activation.NONE)
        linear.shape, linear.has_rank = root.result.shape, True  # `output_shape` may be computed
        operator = ops.ACTIVATION_OPERATORS[root.activation]
        return build.node(operator, linear, qparam=linear.qparam).result


PASSES: list[type[Pass]] = [
    SeparateActivation,
    DecomposeElementwise,
]
