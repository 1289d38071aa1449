"""How close a lossy model's results are to the original's."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Array

_STANDARD_ERRORS = 3
_ALLOWANCE = 0.5
"""Decibels for what samples cannot show: ranges that others exceed, and a runtime's own rounding."""


class Fidelity:
    """Compares one tensor with its reference, over any number of samples.

    Attributes:
        signal: The energy of the reference in each sample. Only its finite elements count.
        noise: That of the difference.
    """

    def __init__(self) -> None:
        self.signal: list[float] = []
        self.noise: list[float] = []
        self._rows = self._agreeing_rows = 0

    def add(self, expected: Array, actual: Array) -> None:
        """Takes one sample of both, as real numbers."""
        self.add_stacked(np.asarray(expected)[None], np.asarray(actual)[None])

    def add_stacked(self, expected: Array, actual: Array) -> None:
        """Takes the samples along the first axis."""
        finite = np.isfinite(expected)
        wanted, found = (
            np.where(finite, each, 0).astype(np.float64) for each in (expected, actual)
        )
        for energies, numbers in (self.signal, wanted), (self.noise, wanted - found):
            rows = numbers.reshape(len(numbers), -1)
            energies += np.nan_to_num(
                np.einsum("ij,ij->i", rows, rows), nan=np.inf, posinf=np.inf
            ).tolist()
        if expected.ndim > 1 and expected.shape[-1] > 1:
            agree = expected.argmax(-1) == actual.argmax(-1)
            self._rows += agree.size
            self._agreeing_rows += int(agree.sum())

    @property
    def sqnr(self) -> float:
        """The ratio of signal to noise in decibels; infinite if there is no noise."""
        if not any(self.noise):
            return math.inf
        ratio = sum(self.signal) / sum(self.noise)
        return 10 * math.log10(ratio) if ratio > 0 else -math.inf

    @property
    def assured_sqnr(self) -> float:
        """What other samples of the same kind can be expected to reach, given how these vary."""
        if not math.isfinite(self.sqnr):
            return self.sqnr
        signal, noise = np.array(self.signal), np.array(self.noise)
        # A few samples often hold most of the noise, so its error is a factor, not a difference.
        error = float(np.linalg.norm(noise / noise.sum() - signal / signal.sum()))
        return self.sqnr - 10 * math.log10(math.e) * _STANDARD_ERRORS * error - _ALLOWANCE

    @property
    def top1_agreement(self) -> float | None:
        """The share of rows whose largest element is in the same place; None without rows."""
        return self._agreeing_rows / self._rows if self._rows else None


def sqnr(expected: Array, actual: Array) -> float:
    """The ratio of signal to noise of one sample, in decibels."""
    fidelity = Fidelity()
    fidelity.add(expected, actual)
    return fidelity.sqnr
