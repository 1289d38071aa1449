"""Operators that reduce over an axis or pair its elements, in simpler ones."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, Pass, Value, ops, require
from circle_core.patterns import (
    InstanceNorm,
    L2Normalization,
    LogSoftmax,
    RmsNorm,
    RoPE,
    Softmax,
)

from .lowering import Lowering, floats
from .shaping import reshaped


def unit_power(build: Builder, x: Value, axes: Sequence[int], epsilon: float) -> Value:
    """x / sqrt(mean(x²) + epsilon)"""
    power = build.mean(build.mul(x, x), axes, keep_dims=True)
    return build.mul(x, build.rsqrt(build.add(power, epsilon)))


def standardized(build: Builder, x: Value, axes: Sequence[int], epsilon: float) -> Value:
    """(x - mean) / sqrt(variance + epsilon)"""
    return unit_power(build, build.sub(x, build.mean(x, axes, keep_dims=True)), axes, epsilon)


def _below_maximum(build: Builder, x: Value) -> Value:
    return build.sub(x, build.reduce_max(x, -1, keep_dims=True))


class DecomposeSoftmax(Lowering):
    """softmax(x, beta)  =  e / sum(e), where e = exp((x - max(x)) * beta)"""

    name = "decompose_softmax"
    pattern = Softmax(floats)

    def replace(self, build: Builder, root: ops.Softmax) -> Value:
        logits = _below_maximum(build, root.input)
        e = build.exp(logits if root.beta == 1 else build.mul(logits, root.beta))
        return build.div(e, build.sum(e, -1, keep_dims=True))


class DecomposeLogSoftmax(Lowering):
    """log_softmax(x)  =  d - log(sum(exp(d))), where d = x - max(x)"""

    name = "decompose_log_softmax"
    pattern = LogSoftmax(floats)

    def replace(self, build: Builder, root: ops.LogSoftmax) -> Value:
        logits = _below_maximum(build, root.input)
        return build.sub(logits, build.log(build.sum(build.exp(logits), -1, keep_dims=True)))


class DecomposeL2Normalization(Lowering):
    """l2_normalization(x)  =  x * rsqrt(max(sum(x²), 1e-12))"""

    name = "decompose_l2_normalization"
    pattern = L2Normalization(floats)

    def replace(self, build: Builder, root: ops.L2Normalization) -> Value:
        x = root.input
        squares = build.sum(build.mul(x, x), [x.rank - 1], keep_dims=True)
        return build.mul(x, build.rsqrt(build.maximum(squares, root.least_norm**2)))


class DecomposeRmsNorm(Lowering):
    """rms_norm(x, gamma)  =  x * rsqrt(mean(x²) + epsilon) * gamma"""

    name = "decompose_rmsnorm"
    pattern = RmsNorm(floats)

    def replace(self, build: Builder, root: ops.RmsNorm) -> Value:
        x = root.input
        return build.mul(unit_power(build, x, [x.rank - 1], root.epsilon), root.gamma)


class DecomposeInstanceNorm(Lowering):
    """instance_norm(x, gamma, beta)  =  (x - mean) * rsqrt(variance + epsilon) * gamma + beta"""

    name = "decompose_instnorm"
    pattern = InstanceNorm(floats)

    def replace(self, build: Builder, root: ops.InstanceNorm) -> Value:
        x, gamma, beta = root.input, root.gamma, root.beta
        require(x.rank in (3, 4), "the input is neither [N,H,W,C] nor [N,C,L]")
        if x.rank == 3:
            gamma, beta = (reshaped(build, value, [value.size, 1]) for value in (gamma, beta))
        unit = standardized(build, x, [1, 2] if x.rank == 4 else [2], root.epsilon)
        return build.add(build.mul(unit, gamma), beta)


class DecomposeRoPE(Lowering):
    """rope(x, sin, cos)  =  x * cos + turned(x) * sin, where each pair (a, b) turns into (-b, a)

    In GPT-NeoX's mode the pairs are made of the last axis's halves, in GPT-J's of neighbours.
    """

    name = "decompose_rope"
    pattern = RoPE(floats)

    def replace(self, build: Builder, root: ops.RoPE) -> Value:
        x = root.input
        width = x.shape[-1] or 0
        require(width and width % 2 == 0, "the last dimension is not known to be even")
        if root.mode is ops.RoPEMode.GPT_NEOX:
            a, b = build.node(ops.Split, x.rank - 1, x, num_splits=2).results
            turned = build.concatenation(build.neg(b), a, axis=x.rank - 1)
        else:
            partners = build.gather(x, [place ^ 1 for place in range(width)], axis=x.rank - 1)
            turned = build.mul(partners, [-1, 1] * (width // 2))
        return build.add(build.mul(x, root.cos), build.mul(turned, root.sin))


PASSES: list[type[Pass]] = [
    DecomposeSoftmax,
    DecomposeLogSoftmax,
    DecomposeL2Normalization,
    DecomposeRmsNorm,
    DecomposeInstanceNorm,
    DecomposeRoPE,
]
