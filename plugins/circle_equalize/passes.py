"""Equalization in one step for `--effort high`, and in ONE's two steps."""

from __future__ import annotations

import json
import os
from typing import Any

import numpy as np

from circle_calibrate.api import CalibrationSettings, samples_of
from circle_core import Array, Context, Module, Pass, Phase, UsageError, ops, read_json
from circle_report.api import Samples

from .pairs import Pair, balancing_scale, find_pairs, measure_peaks, move_scales, weight_peaks
from .patterns import as_patterns, from_patterns
from .rescaling import Rescaling
from .settings import Settings

_KNOWN_TO_ONE = ops.Linear, ops.InstanceNorm, ops.Pad, ops.MaxPool2D, ops.Relu, ops.LeakyRelu
_QUIET = 1 / 16
"""A channel below this share of the largest peak counts as having that share."""


class Equalize(Rescaling):
    """Moves scales between neighbouring layers, so that weak channels get more of the levels."""

    name = "equalize"

    def rescale(self, module: Module, samples: Samples) -> bool:
        pairs = filter(_has_own_filters, find_pairs(module))
        peaks = measure_peaks(self.context, module.graphs[samples.graph], pairs, samples.fitting)
        scales = {pair: _cautious_scale(pair, peak) for pair, peak in peaks.items() if peak.any()}
        move_scales(scales)
        return bool(scales)


def _has_own_filters(pair: Pair) -> bool:
    """A changed copy of a shared filter would cost room."""
    return not any(node.filter.is_shared for node in pair if isinstance(node, ops.Linear))


def _cautious_scale(pair: Pair, peaks: Array) -> Array:
    """Like ONE's, but a channel that the samples hardly woke is not magnified without bound."""
    peaks = np.maximum(peaks / peaks.max(), _QUIET)
    weights = weight_peaks(pair)
    weights = np.maximum(weights / (weights.max() or 1), _QUIET)
    return np.asarray(np.sqrt(peaks / weights), np.float32)


class DetectEqualization(Pass):
    """Lists the pairs of layers to equalize in `--fme-patterns`; with `--data`, their peaks too."""

    name = "fme_detect"
    default = False
    phase = Phase.LOWER

    def run_module(self, module: Module) -> bool:
        pairs, peaks = list(find_pairs(module, _KNOWN_TO_ONE)), {}
        if self.context.settings(CalibrationSettings).data is not None:
            peaks = measure_peaks(
                self.context, module.main, pairs, samples_of(self.context, module)
            )
            pairs = list(peaks)
        path, patterns = _patterns_file(self.context), as_patterns(pairs, peaks)
        self.context.state(_detected)[path] = patterns
        self.context.files.write(path, json.dumps(patterns, indent=2) + "\n")
        return False


class ApplyEqualization(Pass):
    """back(front(x)) = (back * s)(front(x) / s), for each pair of layers in `--fme-patterns`."""

    name = "fme_apply"
    also_known_as = "InsertScaleShift, FusePreScalePass, FusePostScalePass"
    default = False
    after = ("fme_detect",)
    phase = Phase.LOWER

    def run_module(self, module: Module) -> bool:
        path, detected = _patterns_file(self.context), self.context.state(_detected)
        peaks = from_patterns(detected[path] if path in detected else read_json(path), module, path)
        move_scales({pair: balancing_scale(pair, peak) for pair, peak in peaks.items()})
        return bool(peaks)


def _detected(context: Context) -> dict[str, Any]:
    """As the run's state: the patterns by their file, which appears only when the run has ended."""
    return {}


def _patterns_file(context: Context) -> str:
    path = context.settings(Settings).fme_patterns
    if path is None:
        raise UsageError("name the file of patterns with --fme-patterns")
    return os.fspath(path)
