"""Functions of single elements that more than one framework has, in TFLite's operators."""

from __future__ import annotations

import functools
from collections.abc import Callable

from circle_core import Builder, DType, Node, Value, ops, require

from .casts import arithmetic, cast, fits_int32, int32


def unary(operator: type[Node]) -> Callable[[Builder, Value], Value]:
    """The converter of an operator that TFLite has under the same meaning."""
    return lambda build, x: arithmetic(build, operator, x)


def binary(operator: type[Node]) -> Callable[[Builder, Value, Value], Value]:
    """Likewise, for two inputs."""
    return lambda build, x, y: arithmetic(build, operator, x, y)


def variadic(operator: type[Node]) -> Callable[..., Value]:
    """Likewise, for any number of inputs, which are combined from the left."""
    return lambda build, x, *others: functools.reduce(
        functools.partial(binary(operator), build), others, x
    )


def identity(build: Builder, x: Value) -> Value:
    """x"""
    return x


def absolute(build: Builder, x: Value) -> Value:
    """|x|, for any type of number"""
    if x.dtype is DType.INT64:
        return build.maximum(x, build.neg(x))
    return arithmetic(build, ops.Abs, x)


def sign(build: Builder, x: Value) -> Value:
    """-1, 0 or 1, for any type of number"""
    return clipped(build, x, -1, 1) if x.dtype is DType.INT64 else arithmetic(build, ops.Sign, x)


def relu(build: Builder, x: Value) -> Value:
    """max(x, 0), for any type of number"""
    return build.relu(x) if x.dtype.is_float else build.maximum(x, 0)


def reciprocal(build: Builder, x: Value) -> Value:
    """1 / x"""
    return build.div(1, x)


def tan(build: Builder, x: Value) -> Value:
    """sin(x) / cos(x)"""
    return build.div(build.sin(x), build.cos(x))


def is_nan(build: Builder, x: Value) -> Value:
    """x ≠ x"""
    return build.not_equal(x, x)


def elu(build: Builder, x: Value, *, alpha: float = 1.0) -> Value:
    """x if x > 0, else alpha * (exp(x) - 1)"""
    if alpha == 1:
        return build.elu(x)
    return build.add(build.relu(x), build.mul(build.elu(build.minimum(x, 0)), alpha))


def selu(
    build: Builder, x: Value, *, alpha: float = 1.67326324, gamma: float = 1.05070099
) -> Value:
    """gamma * elu(x, alpha)"""
    return build.mul(elu(build, x, alpha=alpha), gamma)


def softplus(build: Builder, x: Value) -> Value:
    """log(1 + exp(x)), in the form that cannot overflow"""
    return build.add(build.relu(x), build.log(build.add(build.exp(build.neg(build.abs(x))), 1)))


def softsign(build: Builder, x: Value) -> Value:
    """x / (1 + |x|)"""
    return build.div(x, build.add(build.abs(x), 1))


def quotient(operator: type[ops.Div | ops.FloorDiv]) -> Callable[[Builder, Value, Value], Value]:
    """LiteRT cannot divide int64, but exporters use that type for lengths and positions."""

    def convert(build: Builder, x: Value, y: Value) -> Value:
        if x.dtype is not DType.INT64 or (x.is_constant and y.is_constant):
            return binary(operator)(build, x, y)
        require(fits_int32(build, x) and fits_int32(build, y), "LiteRT cannot divide int64")
        return cast(build, build.node(operator, int32(build, x), int32(build, y)).result, x.dtype)

    return convert


def remainder(build: Builder, x: Value, y: Value) -> Value:
    """With the sign of `x`, as in C."""
    magnitude = binary(ops.FloorMod)(build, absolute(build, x), absolute(build, y))
    return binary(ops.Mul)(build, magnitude, sign(build, x))


def power(build: Builder, x: Value, exponent: Value) -> Value:
    """The usual exponents get operators that are faster than Pow, and have integer kernels."""
    usual = exponent.data.item() if exponent.is_constant and exponent.rank == 0 else None
    if usual in (1, 2, 3):
        return variadic(ops.Mul)(build, *[x] * int(usual))
    if usual == 0.5 and x.dtype.is_float:
        return build.sqrt(x)
    require(x.dtype.is_float or exponent.dtype.is_integer, "it raises integers to a float power")
    return binary(ops.Pow)(build, x, cast(build, exponent, x.dtype))


def clipped(
    build: Builder, x: Value, low: Value | float | None, high: Value | float | None
) -> Value:
    """min(max(x, low), high), where either bound may be absent"""
    x = x if low is None else build.maximum(x, low)
    return x if high is None else build.minimum(x, high)
