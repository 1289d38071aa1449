"""Normalisations, in the spellings that the fusing passes know."""

from __future__ import annotations

from collections.abc import Iterable

from circle_core import Builder, Value


def inverse_rms(build: Builder, x: Value, axes: Iterable[int], epsilon: float) -> Value:
    """1 / sqrt(mean(x²) + epsilon)"""
    power = build.mean(build.mul(x, x), list(axes), keep_dims=True)
    return build.rsqrt(build.add(power, epsilon))


def standardized(
    build: Builder, x: Value, axes: Iterable[int], epsilon: float
) -> tuple[Value, Value, Value]:
    """(x - mean) / deviation, the mean, and 1 / deviation."""
    axes = list(axes)
    mean = build.mean(x, axes, keep_dims=True)
    centred = build.sub(x, mean)
    gain = inverse_rms(build, centred, axes, epsilon)
    return build.mul(centred, gain), mean, gain


def batch_normalized(
    build: Builder,
    x: Value,
    scale: Value,
    bias: Value,
    mean: Value,
    variance: Value,
    epsilon: float,
) -> Value:
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, as one product and one sum"""
    gain = build.mul(scale, build.rsqrt(build.add(variance, epsilon)))
    return build.add(build.mul(x, gain), build.sub(bias, build.mul(mean, gain)))
