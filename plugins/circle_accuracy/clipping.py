"""Ranges of activations, chosen by the error that they cause."""

from __future__ import annotations

import numpy as np

from circle_calibrate.api import Histogram, gather_statistics
from circle_core import Array, Module, QParam
from circle_quantization.api import Encoding, Recipe, range_of

from .refinement import Refinement
from .trial import Trial

_FACTORS = np.geomspace(1, 1 / 16, 49)


class ClipActivations(Refinement):
    """Narrows each range to where a finer step gains more than clipping the outliers loses."""

    name = "clip_activations"
    after = ("record_minmax", "keep_float_model", "meet_sqnr")
    before = ("narrow_masks",)

    def refine(self, module: Module, trial: Trial) -> bool:
        recipe = Recipe.of(self.context)
        statistics = gather_statistics(module, trial.fitting, context=self.context, histograms=True)
        changed = False
        for value, seen in statistics.by_value(module).items():
            scheme = recipe.scheme_of(value.producer) if value.producer else recipe.scheme
            encoding = scheme and scheme.activations
            if encoding and seen.minima and seen.histogram and range_of(value):
                low, high = best_range(seen.histogram, min(seen.minima), max(seen.maxima), encoding)
                if (low, high) != (min(seen.minima), max(seen.maxima)):
                    value.qparam, changed = QParam(min=low, max=high), True
        return changed


def best_range(
    histogram: Histogram, low: float, high: float, encoding: Encoding
) -> tuple[float, float]:
    """The part of a range with the least squared error, from rounding and clipping together."""
    numbers = np.clip(histogram.centres.astype(np.float64), low, high)
    lows, highs = np.meshgrid(low * _FACTORS, high * _FACTORS, sparse=True)

    def squares(excess: Array) -> Array:
        return np.asarray(np.maximum(excess, 0) ** 2 @ histogram.counts)

    clipping = squares(lows[..., None] - numbers) + squares(numbers - highs[..., None])
    # Zero is always exact, and after a Relu it is most of the tensor.
    inexact = histogram.counts[np.abs(numbers) > np.finfo(np.float32).tiny].sum()
    rounding = inexact * encoding.grid(lows, highs).scale.astype(np.float64) ** 2 / 12
    row, column = np.unravel_index(np.argmin(clipping + rounding), clipping.shape)
    return float(lows[0, column]), float(highs[row, 0])
