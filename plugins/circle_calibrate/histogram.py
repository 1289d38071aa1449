"""Histograms that need no range in advance, and merge exactly."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from circle_core import Array

_SHIFT = 18
"""It leaves the sign, the exponent and five bits of the mantissa."""
BINS = 1 << 32 - _SHIFT


class Histogram(NamedTuple):
    """Counts float32 numbers by their first 14 bits, so a bin is 2 to 3% as wide as its numbers.

    Attributes:
        bins: The leading bits of the bins that are not empty.
    """

    bins: Array
    counts: Array

    @staticmethod
    def of(numbers: Array) -> Histogram:
        """`numbers` must be finite."""
        bits = np.asarray(numbers, np.float32).ravel("K").view(np.uint32)
        return _sparse(np.bincount(bits >> _SHIFT))

    def merged(self, other: Histogram) -> Histogram:
        """The histogram of the numbers of both."""
        counts = np.zeros(BINS, np.int64)
        counts[self.bins] += self.counts
        counts[other.bins] += other.counts
        return _sparse(counts)

    @property
    def centres(self) -> Array:
        """The number in the middle of each bin. They are not sorted."""
        middle = self.bins.astype(np.uint32) << _SHIFT | 1 << _SHIFT - 1
        return np.asarray(middle, np.uint32).view(np.float32)


def _sparse(counts: Array) -> Histogram:
    bins = np.flatnonzero(counts)
    return Histogram(bins, counts[bins])
