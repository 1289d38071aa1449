"""The ways in which the statistics of an activation become its range."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from numpy import float32 as f32

from circle_core import Array, CircleError, Context, QParam, UsageError, Value

from .settings import Settings
from .statistics import TensorStatistics


@attrs.frozen
class RangeMethod:
    """A value of `--ranges`. A plugin gives its own through the hook `circle_range_methods`.

    Attributes:
        name: In lower case.
        choose: From what was seen of one activation, and the run's context, to its low and high end.
        histograms: Whether it reads the statistics' `histogram`, which takes longer to gather.
    """

    name: str
    choose: Callable[[TensorStatistics, Context], tuple[float, float]]
    histograms: bool = attrs.field(default=False, kw_only=True)


def range_method(context: Context) -> RangeMethod:
    """The method that the settings ask for."""
    settings = context.settings(Settings)
    limits = {"min_percentile": 100, "max_percentile": 100, "moving_avg_const": 1}
    for name, limit in limits.items():
        if not 0 <= getattr(settings, name) <= limit:
            raise UsageError(f"{name} must be from 0 to {limit}, not {getattr(settings, name)}")
    if settings.moving_avg_batch < 1:
        raise UsageError(f"moving_avg_batch must be at least 1, not {settings.moving_avg_batch}")
    found: tuple[str, RangeMethod] = context.registry.named(
        "value of --ranges", settings.ranges, "circle_range_methods", among=context.plugins
    )
    return found[1]


def chosen_range(
    method: RangeMethod, value: Value, seen: TensorStatistics, context: Context
) -> QParam:
    """What the method makes of the value's statistics. If it fails, the error names it."""
    flag = f"--ranges {method.name}"
    if not seen.minima:
        raise CircleError(
            f"{value.name!r} is NaN, infinite or the lowest float32 throughout all samples; "
            "a range needs finite numbers"
        )
    if method.histograms and seen.histogram is None:
        raise CircleError(f"{flag} needs histograms, which the statistics lack")
    try:
        chosen = method.choose(seen, context)
    except Exception as error:
        hint = "" if method.histograms else " (a histogram comes only with histograms=True)"
        raise CircleError(f"{flag} failed on {value.name!r}: {error}{hint}") from error
    if not _is_range(chosen):
        raise CircleError(f"{flag} gives {value.name!r} {chosen}; expected a low and a high end")
    return QParam(min=chosen[0], max=chosen[1])


def _is_range(ends: Any) -> bool:
    return np.shape(ends) == (2,) and all(map(math.isfinite, ends))


def _extremes(seen: TensorStatistics, context: Context) -> tuple[float, float]:
    return min(seen.minima), max(seen.maxima)


def _percentiles(seen: TensorStatistics, context: Context) -> tuple[float, float]:
    settings = context.settings(Settings)
    return (
        percentile(np.array(seen.minima), settings.min_percentile),
        percentile(np.array(seen.maxima), settings.max_percentile),
    )


def _moving_averages(seen: TensorStatistics, context: Context) -> tuple[float, float]:
    settings = context.settings(Settings)
    step = settings.moving_avg_batch, settings.moving_avg_const
    minima, maxima = np.array(seen.minima), np.array(seen.maxima)
    return -moving_maximum(-minima, *step), moving_maximum(maxima, *step)


METHODS = [
    RangeMethod("minmax", _extremes),
    RangeMethod("percentile", _percentiles),
    RangeMethod("moving_average", _moving_averages),
]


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
