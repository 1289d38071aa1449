"""How close a lossy model's results are to the original's."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Array


class Fidelity:
    """Compares one tensor with its reference, over any number of samples."""

    def __init__(self) -> None:
        self._signal = self._noise = 0.0
        self._rows = self._agreeing_rows = 0

    def add(self, expected: Array, actual: Array) -> None:
        """Takes one sample of both, as real numbers. Only finite references count."""
        expected, actual = np.asarray(expected, np.float64), np.asarray(actual, np.float64)
        finite = np.isfinite(expected)
        signal, noise = expected[finite], expected[finite] - actual[finite]
        self._signal += float(signal @ signal)
        self._noise += float(noise @ noise)
        if expected.ndim and expected.shape[-1] > 1:
            agree = expected.argmax(-1) == actual.argmax(-1)
            self._rows += agree.size
            self._agreeing_rows += int(agree.sum())

    @property
    def sqnr(self) -> float:
        """The ratio of signal to noise in decibels; infinite if there is no noise."""
        if self._noise == 0:
            return math.inf
        ratio = self._signal / self._noise
        return 10 * math.log10(ratio) if ratio > 0 else -math.inf

    @property
    def top1_agreement(self) -> float | None:
        """The share of rows whose largest element is in the same place; None without rows."""
        return self._agreeing_rows / self._rows if self._rows else None


def sqnr(expected: Array, actual: Array) -> float:
    """The ratio of signal to noise of one sample, in decibels."""
    fidelity = Fidelity()
    fidelity.add(expected, actual)
    return fidelity.sqnr
