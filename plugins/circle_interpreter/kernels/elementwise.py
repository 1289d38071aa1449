"""Kernels that work element by element."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_core import Array, Node, OpTable, ops

from ..hookspecs import Kernel
from .activations import activate, gelu, logistic


def _divisor(y: Array) -> Array:
    if y.dtype.kind in "iu" and not y.all():
        raise ValueError("an integer is divided by zero")
    return y


def _divide(x: Array, y: Array) -> Any:
    """Integers round towards zero."""
    if x.dtype.kind in "iu":
        return (x - np.fmod(x, _divisor(y))) // y
    return x / y


def _floor_divide(x: Array, y: Array) -> Any:
    """Floats are divided in double precision, as by LiteRT, so that 1 // 0.1 is 9."""
    return x // _divisor(y) if x.dtype.kind in "iu" else np.floor(np.divide(x, y, dtype=np.float64))


FUNCTIONS: dict[type[Node], Callable[..., Any]] = {
    ops.Add: np.add,
    ops.Sub: np.subtract,
    ops.Mul: np.multiply,
    ops.Div: _divide,
    ops.FloorDiv: _floor_divide,
    ops.FloorMod: lambda x, y: np.mod(x, _divisor(y)),
    ops.Maximum: np.maximum,
    ops.Minimum: np.minimum,
    ops.SquaredDifference: lambda x, y: np.square(x - y),
    ops.Pow: np.power,
    ops.Atan2: np.arctan2,
    ops.AddN: lambda *terms: functools.reduce(np.add, terms),
    ops.LogicalOr: np.logical_or,
    ops.LogicalAnd: np.logical_and,
    ops.LogicalNot: np.logical_not,
    ops.BitwiseXor: np.bitwise_xor,
    ops.RightShift: lambda x, y: x >> y.clip(0, 8 * x.itemsize - 1),
    ops.Equal: np.equal,
    ops.NotEqual: np.not_equal,
    ops.Less: np.less,
    ops.LessEqual: np.less_equal,
    ops.Greater: np.greater,
    ops.GreaterEqual: np.greater_equal,
    ops.SelectV2: np.where,
    ops.Abs: np.abs,
    ops.ComplexAbs: np.abs,
    ops.Real: np.real,
    ops.Imag: np.imag,
    ops.Neg: np.negative,
    ops.Sign: np.sign,
    ops.Floor: np.floor,
    ops.Ceil: np.ceil,
    ops.Round: np.rint,
    ops.Exp: np.exp,
    ops.Log: np.log,
    ops.Sqrt: np.sqrt,
    ops.Rsqrt: lambda x: 1 / np.sqrt(x),
    ops.Square: np.square,
    ops.Sin: np.sin,
    ops.Cos: np.cos,
    ops.ZerosLike: np.zeros_like,
    ops.Relu: lambda x: activate(x, ops.Activation.RELU),
    ops.Relu6: lambda x: activate(x, ops.Activation.RELU6),
    ops.ReluN1To1: lambda x: activate(x, ops.Activation.RELU_N1_TO_1),
    ops.Relu0To1: lambda x: x.clip(0, 1),
    ops.PRelu: lambda x, alpha: np.where(x >= 0, x, x * alpha),
    ops.Elu: lambda x: np.where(x >= 0, x, np.expm1(x)),
    ops.Logistic: logistic,
    ops.Tanh: np.tanh,
    ops.HardSwish: lambda x: x * np.clip(x + 3, 0, 6) / 6,
}

kernels: OpTable[Kernel] = OpTable()


@kernels.register(*FUNCTIONS)
def elementwise(node: Node, *operands: Array) -> Any:
    return FUNCTIONS[type(node)](*operands)


@kernels.register(ops.Quantize, ops.Dequantize, ops.Densify)
def convert(node: Node, x: Array) -> Array:
    """Reading the operand and storing the result is all that these do."""
    return x


@kernels.register(ops.Cast)
def cast(node: ops.Cast, x: Array) -> Array:
    """As in LiteRT, a float that an integer type cannot hold saturates, and NaN counts as large."""
    dtype = node.result.dtype
    if x.dtype.kind == "f" and dtype.is_integer:
        (low, high), wide = dtype.limits, x.astype(np.float64)
        return np.where(wide < high, wide.clip(min=low).astype(dtype.numpy), high)
    return x if dtype.numpy.kind == "c" else x.real


@kernels.register(ops.LeakyRelu)
def leaky_relu(node: ops.LeakyRelu, x: Array) -> Array:
    return np.where(x > 0, x, x * node.alpha)


@kernels.register(ops.Gelu)
def gaussian_unit(node: ops.Gelu, x: Array) -> Array:
    return gelu(x, approximate=node.approximate)


@kernels.register(ops.Bucketize)
def bucketize(node: ops.Bucketize, x: Array) -> Array:
    return np.searchsorted(node.boundaries, x, side="right")


@kernels.register(ops.FakeQuant)
def fake_quant(node: ops.FakeQuant, x: Array) -> Any:
    """Rounds to a grid from `min` to `max`, which is shifted so that zero lies on it."""
    steps = 2**node.num_bits - 1 - node.narrow_range
    scale = np.float32(node.max - node.min) / np.float32(steps)
    zero = np.clip(np.floor(np.float32(-node.min) / scale + np.float32(0.5)), 0, steps)
    low, high = np.float32(-zero * scale), np.float32((steps - zero) * scale)
    return np.floor((x.clip(low, high) - low) * (1 / scale) + 0.5) * scale + low


@kernels.register(ops.Select)
def select(node: ops.Select, condition: Array, x: Array, y: Array) -> Array:
    if condition.size == x.size == 1 and node.result.default_size == 1:
        return np.where(condition, x, y).reshape(node.result.default_shape)
    if condition.ndim == 1 and x.ndim > 1:
        condition = condition.reshape(-1, *[1] * (x.ndim - 1))
    return np.where(condition, x, y)
