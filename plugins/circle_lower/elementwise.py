"""Elementwise operators in simpler ones."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Arithmetic, HardSwish, SquaredDifference, op, var, weights

from .lowering import Lowering, floats

# Abramowitz and Stegun, 7.1.26: erfc(z) = (a₁t + ... + a₅t⁵) exp(-z²) ± 1.5e-7, t = 1 / (1 + pz).
_ERFC_P = 0.3275911
_ERFC_A = (0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)


def square(build: Builder, x: Value) -> Value:
    return build.mul(x, x)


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
    t = build.div(1, build.add(build.mul(size, _ERFC_P / math.sqrt(2)), 1))
    series = build.mul(t, _ERFC_A[-1] / 2)
    for coefficient in reversed(_ERFC_A[:-1]):
        series = build.mul(build.add(series, coefficient / 2), t)
    tail = build.mul(series, build.exp(build.mul(square(build, x), -0.5)))
    return build.sub(build.relu(x), build.mul(size, tail))


FORMULAS: dict[type[Node], Callable[[Builder, Any], Value]] = {
    ops.AddN: lambda build, node: reduce(build.add, node.inputs),
    ops.Elu: lambda build, node: elu(build, node.input),
    ops.Gelu: lambda build, node: (tanh_gelu if node.approximate else exact_gelu)(
        build, node.input
    ),
    ops.HardSwish: lambda build, node: hard_swish(build, node.input),
    ops.LeakyRelu: lambda build, node: leaky_relu(build, node.input, node.alpha),
    ops.Neg: lambda build, node: build.mul(node.input, -1),
    ops.PRelu: lambda build, node: leaky_relu(build, node.x, node.y),
    ops.Relu0To1: lambda build, node: clamp(build, node.input, 0, 1),
    ops.ReluN1To1: lambda build, node: clamp(build, node.input, -1, 1),
    ops.Rsqrt: lambda build, node: build.div(1, build.sqrt(node.input)),
    ops.Square: lambda build, node: square(build, node.input),
    ops.SquaredDifference: lambda build, node: square(build, build.sub(node.x, node.y)),
}


class DecomposeElementwise(Lowering):
    """Gelu, PRelu, LeakyRelu, Elu, HardSwish, Square, Rsqrt and the like  =  their formulas"""

    name = "decompose_elementwise"
    pattern = op(*FORMULAS)(floats)

    def replace(self, build: Builder, root: Node) -> Value:
        return FORMULAS[type(root)](build, root)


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


class ExpandBroadcastConst(Rewrite):
    """x + c  =  x + (c repeated to the result's shape), and likewise for -, * and /"""

    name = "expand_broadcast_const"
    also_known_as = "ExpandBroadcastConstPass"
    default = False
    pattern = Arithmetic(var(), weights("c")) | Arithmetic(weights("c"), var())

    def replace(self, build: Builder, root: Node, c: Value) -> Value:
        shape = root.result.static_shape
        require(c.shape != shape, "the constant has the full shape")
        require(c.dtype.bytes_for(root.result.size) <= MAX_COMPUTED_BYTES, "it would be too large")
        full = c.derive(lambda data: np.broadcast_to(data, shape), shape=shape, qparam=c.qparam)
        return build.like(root, *(full if value is c else value for value in root.operands))


PASSES: list[type[Pass]] = [
    DecomposeElementwise,
    DecomposeHardSwish,
    DecomposeSquaredDifference,
    ExpandBroadcastConst,
]
