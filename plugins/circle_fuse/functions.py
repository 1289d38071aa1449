"""Elementwise functions, recognised where they are spelled out."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Builder, DType, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Abs,
    Add,
    Div,
    FullyConnected,
    Log,
    Mul,
    Neg,
    Pattern,
    Pow,
    Relu,
    Relu0To1,
    Relu6,
    Softmax,
    Sqrt,
    Square,
    Sub,
    Tanh,
    constant,
    maybe,
    op,
    scalar,
    var,
    weights,
)

from . import operators
from .limits import Limits

TOLERANCE = 1.5e-5
"""How far, relatively, an exporter's constant may be from the irrational number that it means."""

x, y = var("x"), var("y")
Erf = op(operators.Erf)


def squared(base: Pattern) -> Pattern:
    return Mul(base, base) | Square(base) | Pow(base, scalar(2))


def product_of(a: Pattern, b: Pattern, c: Pattern) -> Pattern:
    """a * b * c, bracketed in any way."""
    return Mul(Mul(a, b), c) | Mul(Mul(a, c), b) | Mul(Mul(b, c), a)


def about(number: float, name: str = "") -> Pattern:
    return scalar(number, name, tolerance=TOLERANCE)


def require_float(x: Value) -> None:
    require(x.dtype is DType.FLOAT32, "it is not float32")


class FusePRelu(Rewrite):
    """relu(x) + alpha * (x - |x|) / 2  =  prelu(x, alpha)"""

    name = "fuse_prelu"
    twice_below = Sub(x, Abs(x))
    pattern = Add(
        Relu(x),
        product_of(twice_below, weights("alpha"), scalar(0.5, "half"))
        | Mul(twice_below, weights("alpha")),
    )

    def replace(self, build: Builder, x: Value, alpha: Value, half: Value | None) -> Value:
        result = build.prelu(x, alpha if half else alpha.derive(lambda halved: 2 * halved))
        require(result.shape == x.shape, "alpha stretches x")
        return result


class FuseTwoSidedRelu(Rewrite):
    """relu(x) + c * relu(-x)  =  prelu(x, -c)"""

    name = "fuse_two_sided_relu"
    pattern = Add(Relu(x), Mul(Relu(Neg(x)), weights("c")))

    def replace(self, build: Builder, x: Value, c: Value) -> Value:
        result = build.prelu(x, c.derive(np.negative))
        require(result.shape == x.shape, "c stretches x")
        return result


class FuseGelu(Rewrite):
    """x * (1 + erf(x / √2)) / 2  =  gelu(x), and likewise its approximation by tanh"""

    name = "fuse_gelu"
    exact = Erf(Mul(x, about(math.sqrt(0.5))) | Div(x, about(math.sqrt(2))))
    slope, cubic = about(math.sqrt(2 / math.pi)), about(0.044715)
    cube = Pow(x, scalar(3)) | Mul(squared(x), x)
    approximate = Tanh(
        Mul(slope, Add(x, Mul(cubic, cube) | product_of(cubic, x, squared(x))))
        | product_of(slope, x, Add(scalar(1), Mul(cubic, squared(x)) | Mul(Mul(cubic, x), x)))
    ).named("tanh")
    pattern = product_of(x, Add(exact | approximate, scalar(1)), scalar(0.5))

    def replace(self, build: Builder, x: Value, tanh: ops.Tanh | None) -> Value:
        require_float(x)
        return build.gelu(x, approximate=tanh is not None)


class FuseHardSwish(Rewrite):
    """x * relu6(x + 3) / 6  =  hard_swish(x)"""

    name = "fuse_hard_swish"
    sixth, six = about(1 / 6), scalar(6)
    ramp = Relu6(Add(x, scalar(3))) | Add(x, scalar(3), activation="RELU6")
    pattern = (
        product_of(x, ramp, sixth)
        | Div(Mul(x, ramp), six)
        | Mul(x, Div(ramp, six) | Relu0To1(Add(Mul(x, sixth) | Div(x, six), scalar(0.5))))
    )

    def replace(self, build: Builder, x: Value) -> Value:
        require_float(x)
        return build.hard_swish(x)


class FuseLogSoftmax(Rewrite):
    """log(softmax(x))  =  log_softmax(x), which stays finite where a probability underflows"""

    name = "fuse_log_softmax"
    pattern = Log(Softmax(x, beta=1.0))

    def replace(self, build: Builder, x: Value) -> Value:
        require_float(x)
        return build.log_softmax(x)


class ReplaceWithFCGeluFC(Rewrite):
    """fc(y * (1 + erf(y / √2)), W)  =  fc(gelu(y), 2 * W), where y and y / √2 each come from an fc"""

    name = "replace_with_fc_gelu_fc"
    plain = FullyConnected(x, weights(), maybe(weights())).named("plain")
    narrowed = FullyConnected(x, weights(), maybe(weights())).named("narrowed")
    pattern = FullyConnected(Mul(plain, Add(Erf(narrowed), scalar(1))), weights("last"))

    def replace(
        self,
        build: Builder,
        root: ops.FullyConnected,
        plain: ops.FullyConnected,
        narrowed: ops.FullyConnected,
        last: Value,
    ) -> Value:
        Limits.of(self).check_change(last)
        require(plain.result.type == narrowed.result.type, "the two layers differ in shape")
        for whole, part in (plain.filter, narrowed.filter), (plain.bias, narrowed.bias):
            require(_is_over_root_two(whole, part), "the weights under Erf are unrelated")
        doubled = last.derive(lambda array: 2 * array)
        return build.like(root, input=build.gelu(plain.result), filter=doubled)


def _is_over_root_two(whole: Value | None, part: Value | None) -> bool:
    if whole is None or part is None:
        return whole is part
    if whole.shape != part.shape:
        return False
    error = np.abs(whole.data * math.sqrt(0.5) - part.data).max(initial=0)
    return bool(error <= TOLERANCE * np.abs(part.data).max(initial=0))


class FuseReciprocalRoot(Rewrite):
    """1 / sqrt(x)  =  rsqrt(x)"""

    name = "fuse_reciprocal_root"
    pattern = Div(scalar(1), Sqrt(x))

    def replace(self, build: Builder, x: Value) -> Value:
        require_float(x)
        return build.rsqrt(x)


class FuseRsqrt(Rewrite):
    """1 / sqrt(x)  =  rsqrt(x), in int16 too, where it rounds once instead of twice"""

    name = "fuse_rsqrt"
    quantized = lossy = True
    pattern = Div(constant("one"), Sqrt(x))

    def replace(self, build: Builder, x: Value, one: Value) -> Value:
        require(x.dtype in (DType.FLOAT32, DType.INT16), "it is neither float32 nor int16")
        real = one.qparam.dequantize(one.data) if one.qparam and one.is_quantized else one.data
        require(real.size == 1 and abs(real.item() - 1) <= TOLERANCE, "the dividend is not 1")
        return build.rsqrt(x)


class FuseSquaredDifference(Rewrite):
    """(x - y)²  =  squared_difference(x, y)"""

    name = "fuse_squared_difference"
    pattern = squared(Sub(x, y))

    def replace(self, build: Builder, x: Value, y: Value) -> Value:
        require_float(x)
        return build.squared_difference(x, y)


PASSES: list[type[Pass]] = [
    FusePRelu,
    FuseTwoSidedRelu,
    FuseGelu,
    FuseHardSwish,
    FuseLogSoftmax,
    ReplaceWithFCGeluFC,
    FuseReciprocalRoot,
    FuseRsqrt,
    FuseSquaredDifference,
]
