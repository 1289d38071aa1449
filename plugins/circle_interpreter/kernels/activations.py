"""Activation functions, for the operators of their own and for the fused ones."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Array, ops


def activate(x: Array, activation: ops.Activation, *, in_place: bool = False) -> Array:
    """Applies a fused activation."""
    if activation is ops.Activation.NONE:
        return x
    out = x if in_place else None
    if activation is ops.Activation.TANH:
        return np.asarray(np.tanh(x, out=out))
    if activation is ops.Activation.SIGN_BIT:
        return np.asarray(np.signbit(x), x.dtype)
    low, high = ops.CLAMPS[activation]
    if x.dtype.kind != "f":
        limits = np.iinfo(x.dtype)
        low, high = int(max(low, limits.min)), int(min(high, limits.max))
    return np.asarray(x.clip(low, high, out=out))


def logistic(x: Array) -> Array:
    denominator = np.exp(-x)
    denominator += 1
    return np.asarray(1 / denominator)


def erf(x: Array) -> Array:
    step = 1 / (1 + ops.ERFC_P * np.abs(x))
    tail = ops.ERFC_A[-1] * step
    for coefficient in reversed(ops.ERFC_A[:-1]):
        tail += coefficient
        tail *= step
    tail *= np.exp(-x * x)
    return np.asarray(np.copysign(1 - tail, x))


def gelu(x: Array, *, approximate: bool) -> Array:
    if approximate:
        gate = np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x))
    else:
        gate = erf(x * math.sqrt(0.5))
    return np.asarray(0.5 * x * (1 + gate))
