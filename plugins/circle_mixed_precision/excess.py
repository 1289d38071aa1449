"""Ranges as new inputs will meet them.

No sample exceeds a range that it has helped to record, so trials on the calibration data show no
clipping. In a tensor with a long tail, clipping is most of the error that other data will have.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_calibrate.api import recorded_statistics
from circle_core import Context, Module, QParam
from circle_quantization.api import range_of

_RUNNERS_UP = 2
"""The second most extreme sample alone is often as extreme as the first, by chance."""


def with_ranges_exceeded(context: Context, module: Module) -> Module:
    """A copy whose ranges the samples exceed about as far as new ones will exceed the true ranges."""
    twin, is_narrower = module.copy(), False
    for value, seen in recorded_statistics(context).by_value(twin).items():
        if (span := range_of(value)) and len(seen.maxima) > 1:
            ends = -_below_the_peak(np.negative(seen.minima).tolist()), _below_the_peak(seen.maxima)
            low, high = np.clip(sorted(ends), *span)
            value.qparam, is_narrower = QParam(min=low, max=high), True
    return twin if is_narrower else module


def _below_the_peak(peaks: Sequence[float]) -> float:
    """The mean of those that follow the greatest; of few samples, of no more than a quarter."""
    count = min(_RUNNERS_UP, len(peaks) // 4 or 1)
    return float(np.sort(peaks)[-1 - count : -1].mean())
