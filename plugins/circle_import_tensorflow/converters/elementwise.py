"""Operators that work element by element, and those that only pass their input on."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Builder, DType, Node, Value, ops, require
from circle_importing.api import Converter, casts, elementwise, erf, files, layouts

unary, binary = elementwise.unary, elementwise.binary


def cast(build: Builder, x: Value, *, DstT: np.dtype[Any], Truncate: bool = False) -> Value:
    """A result of float16 is rounded to that type, and then held in float32 like all floats."""
    if DstT == np.float16:
        require(not Truncate, "LiteRT cannot truncate to float16")
        x = casts.cast(build, x, DType.FLOAT16)
    return casts.cast(build, x, files.element_type(DstT))


def equality(operator: type[Node]) -> Converter:
    def convert(
        build: Builder, x: Value, y: Value, *, incompatible_shape_error: bool = True
    ) -> Value:
        return binary(operator)(build, x, y)

    return convert


def select(build: Builder, condition: Value, x: Value, y: Value) -> Value:
    """A vector of conditions chooses whole entries of the first axis."""
    if condition.rank == 1:
        condition = layouts.unsqueezed(build, condition, range(1, x.rank))
    return build.select_v2(condition, x, y)


def relu6(build: Builder, x: Value) -> Value:
    return build.relu6(x) if x.dtype.is_float else elementwise.clipped(build, x, 0, 6)


def leaky_relu(build: Builder, x: Value, *, alpha: float = 0.2) -> Value:
    return build.leaky_relu(x, alpha=alpha)


def with_default(build: Builder, x: Value, *, dtype: object = None, shape: object = None) -> Value:
    """A placeholder that is not among the inputs has its default."""
    return x


def for_debugging(build: Builder, x: Value, *, message: str = "") -> Value:
    return x


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(["Identity", "Snapshot", "StopGradient"], elementwise.identity),
    **dict.fromkeys(["CheckNumerics", "PreventGradient"], for_debugging),
    "Abs": elementwise.absolute,
    "Add": binary(ops.Add),
    "AddN": elementwise.variadic(ops.Add),
    "AddV2": binary(ops.Add),
    "Cast": cast,
    "Ceil": unary(ops.Ceil),
    "ClipByValue": lambda build, x, low, high: build.maximum(build.minimum(x, high), low),
    "Cos": unary(ops.Cos),
    "Div": elementwise.quotient(ops.Div),
    "Elu": unary(ops.Elu),
    "Equal": equality(ops.Equal),
    "Erf": erf,
    "Erfc": lambda build, x: build.add(erf(build, build.mul(x, -1)), 1),
    "Exp": unary(ops.Exp),
    "Floor": unary(ops.Floor),
    "FloorDiv": elementwise.quotient(ops.FloorDiv),
    "FloorMod": binary(ops.FloorMod),
    "Greater": binary(ops.Greater),
    "GreaterEqual": binary(ops.GreaterEqual),
    "IdentityN": lambda build, *inputs: inputs,
    "Inv": elementwise.reciprocal,
    "IsNan": elementwise.is_nan,
    "LeakyRelu": leaky_relu,
    "Less": binary(ops.Less),
    "LessEqual": binary(ops.LessEqual),
    "Log": unary(ops.Log),
    "LogicalAnd": binary(ops.LogicalAnd),
    "LogicalNot": unary(ops.LogicalNot),
    "LogicalOr": binary(ops.LogicalOr),
    "Maximum": binary(ops.Maximum),
    "Minimum": binary(ops.Minimum),
    "Mul": binary(ops.Mul),
    "Neg": unary(ops.Neg),
    "NotEqual": equality(ops.NotEqual),
    "PlaceholderWithDefault": with_default,
    "Pow": elementwise.power,
    "RealDiv": elementwise.quotient(ops.Div),
    "Reciprocal": elementwise.reciprocal,
    "Relu": elementwise.relu,
    "Relu6": relu6,
    "Rint": unary(ops.Round),
    "Round": unary(ops.Round),
    "Rsqrt": unary(ops.Rsqrt),
    "Select": select,
    "SelectV2": lambda build, condition, x, y: build.select_v2(condition, x, y),
    "Selu": elementwise.selu,
    "Sigmoid": unary(ops.Logistic),
    "Sign": elementwise.sign,
    "Sin": unary(ops.Sin),
    "Softplus": elementwise.softplus,
    "Softsign": elementwise.softsign,
    "Sqrt": unary(ops.Sqrt),
    "Square": lambda build, x: casts.arithmetic(build, ops.Mul, x, x),
    "SquaredDifference": binary(ops.SquaredDifference),
    "Sub": binary(ops.Sub),
    "Tan": elementwise.tan,
    "Tanh": unary(ops.Tanh),
}
