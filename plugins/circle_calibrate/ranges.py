"""The ways in which the samples' extremes become one range."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy import float32 as f32

from circle_core import Array, UsageError

from .settings import Settings

RangeMethod = Callable[[Array, Array], tuple[float, float]]
"""From the minima and the maxima of the samples, in order, to the range."""


def range_method(settings: Settings) -> RangeMethod:
    """The method that the settings ask for."""
    limits = {"min_percentile": 100, "max_percentile": 100, "moving_avg_const": 1}
    for name, limit in limits.items():
        if not 0 <= getattr(settings, name) <= limit:
            raise UsageError(f"{name} must be from 0 to {limit}, not {getattr(settings, name)}")
    step = settings.moving_avg_batch, settings.moving_avg_const
    if step[0] < 1:
        raise UsageError(f"moving_avg_batch must be at least 1, not {step[0]}")

    methods: dict[str, RangeMethod] = {
        "minmax": lambda minima, maxima: (minima.min(), maxima.max()),
        "percentile": lambda minima, maxima: (
            percentile(minima, settings.min_percentile),
            percentile(maxima, settings.max_percentile),
        ),
        "moving_average": lambda minima, maxima: (
            -moving_maximum(-minima, *step),
            moving_maximum(maxima, *step),
        ),
    }
    return methods[settings.ranges]


def percentile(numbers: Array, percent: float) -> float:
    """Interpolates between the two nearest numbers, and rounds where ONE does."""
    ordered, last, share = np.sort(numbers), len(numbers) - 1, float(f32(percent))
    index = int(float(f32(last * share)) / 100)
    if index >= last:
        return float(ordered[last])
    start = float(f32(index / last))
    weight = f32((share / 100 - start) / ((index + 1) / last - start))
    return float(ordered[index] + weight * (ordered[index + 1] - ordered[index]))


def moving_maximum(numbers: Array, batch: int, weight: float) -> float:
    """The exponential moving average of each batch's greatest number, rounded as by ONE."""
    kept = f32(1) - f32(weight)
    average, *later = np.maximum.reduceat(numbers, range(0, len(numbers), batch))
    for greatest in later:
        average = f32(float(average * kept) + float(greatest) * (1 - float(kept)))
    return float(average)
