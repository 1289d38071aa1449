"""Ranges of activations, chosen by the error that they cause."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from circle_calibrate.api import Histogram, Sample, Statistics, gather_statistics
from circle_core import Array, Context, Module, Node, Phase, QParam, Value
from circle_quantization.api import Encoding, Recipe, range_of
from circle_report.api import Samples, rehearse

from .refinement import Refinement

_FACTORS = np.geomspace(1, 1 / 16, 49)
"""Times each end of a range: up to four bits finer, in steps of 6%."""
_HEADROOM = 2


def _gathered(context: Context) -> dict[str, Statistics]:
    """As the run's state: the statistics of each part of its samples."""
    return {}


class RangeRefinement(Refinement):
    """Changes the recorded ranges by a rule.

    Those ranges have seen the held-out samples, which so could never be clipped. The rule is
    therefore judged on ranges that reach no further than the fitting samples do.
    """

    phase = Phase.CALIBRATE
    needs = ("layer types",)

    def change_ranges(self, module: Module, samples: list[Sample]) -> bool:
        raise NotImplementedError

    def refine(self, module: Module, samples: Samples) -> bool:
        return not samples.graph and self.change_ranges(
            module, [*samples.fitting, *samples.held_out]
        )

    def rivals(self, original: Module, refined: Module, samples: Samples) -> tuple[Module, Module]:
        for value, seen in self.statistics(original, samples.fitting).by_value(original).items():
            if (span := range_of(value)) and seen.minima:
                low, high = np.clip(span, min(seen.minima), max(seen.maxima))
                value.qparam = QParam(min=low, max=high)
        refined = original.copy()
        self.change_ranges(refined, samples.fitting)
        return rehearse(self.context, original, self), rehearse(self.context, refined, self)

    def statistics(self, module: Module, samples: list[Sample]) -> Statistics:
        """With histograms. Each of the run's samples is run once, however often it is asked about."""
        drawn, gathered = Samples.of(self.context, module), self.context.state(_gathered)
        total, asked = Statistics(), set(map(id, samples))
        for name, part in ("fitting", drawn.fitting), ("held out", drawn.held_out):
            if asked.issuperset(map(id, part)):
                if name not in gathered:
                    gathered[name] = gather_statistics(
                        module, part, context=self.context, histograms=True
                    )
                total.merge(gathered[name])
        return total

    def ranges(self, module: Module) -> Iterator[tuple[Value, tuple[float, float], Encoding]]:
        """The activations that are to be quantized, each with its range and its encoding."""
        recipe = Recipe.of(self.context)
        for value in (value for graph in module.graphs for value in graph.values()):
            scheme = recipe.scheme_of(value.producer) if value.producer else recipe.scheme
            if scheme and scheme.activations and not value.is_stored and (span := range_of(value)):
                yield value, span, scheme.activations


class ClipActivations(RangeRefinement):
    """Narrows each 8-bit range to where a finer step gains more than clipping outliers loses."""

    name = "clip_activations"

    def change_ranges(self, module: Module, samples: list[Sample]) -> bool:
        coarse = [each for each in self.ranges(module) if each[2].dtype.bits <= 8]
        if not coarse:
            return False
        seen, changed = self.statistics(module, samples).by_value(module), False
        for value, span, encoding in coarse:
            if value in seen and (histogram := seen[value].histogram):
                low, high = best_range(histogram, *span, encoding)
                if (low, high) != span:
                    value.qparam, changed = QParam(min=low, max=high), True
        return changed


class WidenActivations(RangeRefinement):
    """Doubles each 16-bit range: a bit that is hardly missed, for inputs beyond those of the samples.

    Few held-out samples may show no such input, so it stays unless it clearly hurts.
    """

    name = "widen_activations"
    tolerance = 0.5

    def change_ranges(self, module: Module, samples: list[Sample]) -> bool:
        fine = [
            (value, span)
            for value, span, encoding in self.ranges(module)
            if encoding.dtype.bits > 8 and not any(map(self.is_coarse, value.users))
        ]
        for value, (low, high) in fine:
            value.qparam = QParam(min=low * _HEADROOM, max=high * _HEADROOM)
        return bool(fine)

    def is_coarse(self, reader: Node) -> bool:
        """Whether it has 8 bits. The Quantize ahead of it would take over the wider range."""
        scheme = Recipe.of(self.context).scheme_of(reader) if reader.results else None
        return bool(scheme and scheme.activations and scheme.dtype.bits <= 8)


def add_headroom(context: Context, module: Module) -> None:
    """For a trial: widens the ranges as `widen_activations` is going to, if the run has that pass."""
    if WidenActivations in context.passes:
        WidenActivations(context).change_ranges(module, [])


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
