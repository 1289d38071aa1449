"""Operators that work element by element."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Builder, DType, Value, ops, require
from circle_importing.api import (
    Converter,
    OperationBuilder,
    casts,
    elementwise,
    erf,
    files,
    layouts,
    shapes,
    sizes,
)

from ..tensors import numpy_type

unary, binary, variadic = elementwise.unary, elementwise.binary, elementwise.variadic


def cast(build: Builder, x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    """A result of float16 is rounded to that type, and then held in float32 like all floats."""
    wanted = numpy_type(to)
    dtype = files.element_type(wanted)
    if wanted == np.float16:
        return casts.cast(build, casts.cast(build, x, DType.FLOAT16), dtype)
    require(dtype.numpy == wanted, f"LiteRT cannot round to {wanted}")
    return casts.cast(build, x, dtype)


def cast_like(
    build: Builder, x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up"
) -> Value:
    return casts.cast(build, x, like.dtype)


def mod(build: Builder, x: Value, y: Value, *, fmod: int = 0) -> Value:
    return elementwise.remainder(build, x, y) if fmod else binary(ops.FloorMod)(build, x, y)


def mean(build: Builder, *terms: Value) -> Value:
    return build.div(variadic(ops.Add)(build, *terms), len(terms))


def clip(
    build: Builder, x: Value, min: Value | float | None = None, max: Value | float | None = None
) -> Value:
    return elementwise.clipped(build, x, min, max)


def is_inf(
    build: Builder, x: Value, *, detect_negative: int = 1, detect_positive: int = 1
) -> Value:
    if detect_negative and detect_positive:
        return build.equal(build.abs(x), math.inf)
    return build.equal(
        x, math.inf if detect_positive else -math.inf if detect_negative else math.nan
    )


def cosine_of(build: Builder, sine: Value) -> Value:
    """√(1 - x²), factored to stay precise near ±1"""
    return build.sqrt(build.mul(build.sub(1, sine), build.add(sine, 1)))


def atan(build: Builder, x: Value) -> Value:
    """The kernel of Atan2 doesn't broadcast."""
    return build.atan2(x, build.add(build.zeros_like(x), 1))


def leaky_relu(build: Builder, x: Value, *, alpha: float = 0.01) -> Value:
    return build.leaky_relu(x, alpha=alpha)


def prelu(build: Builder, x: Value, slope: Value) -> Value:
    return build.prelu(x, layouts.unsqueezed(build, slope, range(x.rank - slope.rank)))


def celu(build: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    require(alpha > 0, "its alpha is not positive")
    return build.mul(build.elu(build.div(x, alpha)), alpha)


def gelu(build: Builder, x: Value, *, approximate: str = "none") -> Value:
    require(approximate in ("none", "tanh"), f"it approximates by {approximate!r}")
    return build.gelu(x, approximate=approximate == "tanh")


def hard_sigmoid(build: Builder, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    """By Relu6, which a layer before it can absorb."""
    return build.mul(build.relu6(build.add(build.mul(x, 6 * alpha), 6 * beta)), 1 / 6)


def swish(build: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    return build.mul(x, build.logistic(build.mul(x, alpha)))


def dropout(
    build: OperationBuilder,
    x: Value,
    ratio: object = None,
    training_mode: Value | None = None,
    *,
    seed: int = 0,
) -> list[Value]:
    require(not any(sizes.integers(training_mode)), "it is in training mode")
    if build.operation.version < 10:  # its mask is not defined outside training
        return [x]
    return [x, shapes.filled(build, sizes.lengths(build, x), build.constant(True))]


CONVERTERS: dict[str, Converter] = {
    "Abs": elementwise.absolute,
    "Acos": lambda build, x: build.atan2(cosine_of(build, x), x),
    "Add": binary(ops.Add),
    "And": binary(ops.LogicalAnd),
    "Asin": lambda build, x: build.atan2(x, cosine_of(build, x)),
    "Atan": atan,
    "Cast": cast,
    "CastLike": cast_like,
    "Ceil": unary(ops.Ceil),
    "Celu": celu,
    "Clip": clip,
    "Cos": unary(ops.Cos),
    "Div": elementwise.quotient(ops.Div),
    "Dropout": dropout,
    "Elu": elementwise.elu,
    "Equal": binary(ops.Equal),
    "Erf": erf,
    "Exp": unary(ops.Exp),
    "Floor": unary(ops.Floor),
    "Gelu": gelu,
    "Greater": binary(ops.Greater),
    "GreaterOrEqual": binary(ops.GreaterEqual),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": unary(ops.HardSwish),
    "Identity": elementwise.identity,
    "IsInf": is_inf,
    "IsNaN": elementwise.is_nan,
    "LeakyRelu": leaky_relu,
    "Less": binary(ops.Less),
    "LessOrEqual": binary(ops.LessEqual),
    "Log": unary(ops.Log),
    "Max": variadic(ops.Maximum),
    "Mean": mean,
    "Min": variadic(ops.Minimum),
    "Mish": lambda build, x: build.mul(x, build.tanh(elementwise.softplus(build, x))),
    "Mod": mod,
    "Mul": binary(ops.Mul),
    "Neg": unary(ops.Neg),
    "Not": unary(ops.LogicalNot),
    "Or": binary(ops.LogicalOr),
    "PRelu": prelu,
    "Pow": elementwise.power,
    "Reciprocal": elementwise.reciprocal,
    "Relu": elementwise.relu,
    "Round": unary(ops.Round),
    "Selu": elementwise.selu,
    "Sigmoid": unary(ops.Logistic),
    "Sign": elementwise.sign,
    "Sin": unary(ops.Sin),
    "Softplus": elementwise.softplus,
    "Softsign": elementwise.softsign,
    "Sqrt": unary(ops.Sqrt),
    "Sub": binary(ops.Sub),
    "Sum": variadic(ops.Add),
    "Swish": swish,
    "Tan": elementwise.tan,
    "Tanh": unary(ops.Tanh),
    "Where": lambda build, condition, x, y: build.select_v2(condition, x, y),
    "Xor": binary(ops.NotEqual),
    "com.microsoft.Gelu": gelu,
}
