"""How close a lossy model's results are to the original's."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from circle_core import Array, Value, ops

_STANDARD_ERRORS = 3
"""A normal figure falls this far below its mean about once in 700 times."""
_ALLOWANCE = 0.5
"""Decibels for what samples cannot show: ranges that others exceed, and a runtime's own rounding."""
_SAFE_IN_FLOAT32 = 1e-15, 1e30
"""Energies between these have not overflowed, and leave room for noise that is 200 dB weaker."""


class Fidelity:
    """Compares one tensor with its reference, over any number of samples.

    A row is a vector along the last axis: the scores of all classes, or one token's embedding.

    Args:
        logits: Whether rows are the logits of a distribution, and so have a KL divergence.

    Attributes:
        signal: The energy of the reference in each sample. Only its finite elements count.
        noise: That of the difference.
    """

    def __init__(self, *, logits: bool = False) -> None:
        self.signal: list[float] = []
        self.noise: list[float] = []
        self._logits = logits
        self._agreements, self._cosines, self._divergences = _Mean(), _Mean(), _Mean()

    @staticmethod
    def of(output: Value) -> Fidelity:
        """One for a model's output, which counts as logits if it comes straight from a layer."""
        return Fidelity(logits=_comes_from_a_layer(output))

    def add(self, expected: Array, actual: Array) -> None:
        """Takes one sample of both, as real numbers."""
        self.add_stacked(np.asarray(expected)[None], np.asarray(actual)[None])

    def add_stacked(self, expected: Array, actual: Array) -> None:
        """Takes the samples along the first axis."""
        self.add_energies(expected, actual)
        if expected.ndim > 1 and expected.shape[-1] > 1 and expected.size:
            for wanted, found in zip(expected, actual, strict=True):  # logits can be large
                self._add_rows(*(each.reshape(-1, each.shape[-1]) for each in (wanted, found)))

    def add_energies(self, expected: Array, actual: Array) -> None:
        """`add_stacked` for the SQNR alone, which is several times as fast."""
        wanted, found = (each.reshape(len(each), -1) for each in (expected, actual))
        with np.errstate(all="ignore"):
            signal, noise = _energies(wanted, found, np.float32)
            least, greatest = _SAFE_IN_FLOAT32
            if not (least < signal.min() and np.max([signal, noise]) < greatest):
                finite = np.isfinite(wanted)
                wanted, found = np.where(finite, wanted, 0), np.where(finite, found, 0)
                signal, noise = _energies(wanted, found, np.float64)
        self.signal += signal.tolist()
        self.noise += np.where(np.isnan(noise), np.inf, noise).tolist()

    def _add_rows(self, wanted: Array, found: Array) -> None:
        self._agreements.add(wanted.argmax(-1) == found.argmax(-1))
        finite = np.isfinite(wanted).all(-1)
        wanted, found = (each[finite].astype(np.float64) for each in (wanted, found))
        with np.errstate(all="ignore"):
            lengths, found_lengths = np.sqrt([_dots(wanted, wanted), _dots(found, found)])
            cosines = np.nan_to_num(_dots(wanted, found) / lengths / found_lengths)
            self._cosines.add(cosines[lengths > 0])
            if self._logits:
                wanted, found = _log_softmax(wanted), _log_softmax(found)
                divergences = _dots(np.exp(wanted), wanted - found)
                self._divergences.add(np.where(np.isnan(divergences), np.inf, divergences))

    @property
    def sqnr(self) -> float:
        """The ratio of signal to noise in decibels; infinite if there is no noise."""
        if not any(self.noise):
            return math.inf
        ratio = sum(self.signal) / sum(self.noise)
        return 10 * math.log10(ratio) if ratio > 0 else -math.inf

    @property
    def standard_error(self) -> float:
        """That of the SQNR, in decibels, going by how the samples vary."""
        if not math.isfinite(self.sqnr):
            return 0
        signal, noise = np.array(self.signal), np.array(self.noise)
        # A few samples often hold most of the noise, so its error is a factor, not a difference.
        error = float(np.linalg.norm(noise / noise.sum() - signal / signal.sum()))
        return 10 * math.log10(math.e) * error

    @property
    def assured_sqnr(self) -> float:
        """What other samples of the same kind can be expected to reach."""
        return self.sqnr - _STANDARD_ERRORS * self.standard_error - _ALLOWANCE

    @property
    def top1_agreement(self) -> float | None:
        """The share of rows whose largest element is in the same place; None without rows."""
        return self._agreements.value

    @property
    def cosine(self) -> float | None:
        """The mean cosine between a row and its reference; None without rows."""
        return self._cosines.value

    @property
    def kl_divergence(self) -> float | None:
        """How far the softmax of a row is from its reference's, in nats; None unless of logits."""
        return self._divergences.value

    def figures(self) -> dict[str, str]:
        """By label, the figures beside the SQNR that mean something for this tensor, as text."""
        figures = {} if self.cosine is None else {"cosine": f"{self.cosine:.4f}"}
        if self.kl_divergence is not None:
            figures["KL divergence"] = f"{max(self.kl_divergence, 0):.3g}"
            figures["top-1 agreement"] = f"{self.top1_agreement:.1%}"
        return figures


def sqnr(expected: Array, actual: Array) -> float:
    """The ratio of signal to noise of one sample, in decibels."""
    fidelity = Fidelity()
    fidelity.add_energies(np.asarray(expected)[None], np.asarray(actual)[None])
    return fidelity.sqnr


class _Mean:
    def __init__(self) -> None:
        self._sum, self._count = 0.0, 0

    def add(self, numbers: Array) -> None:
        self._sum += float(numbers.sum())
        self._count += numbers.size

    @property
    def value(self) -> float | None:
        return self._sum / self._count if self._count else None


def _dots(first: Array, second: Array) -> Array:
    """Of each pair of rows. Unlike BLAS, einsum gives the same sums on any number of cores."""
    return np.asarray(np.einsum("ij,ij->i", first, second))


def _energies(wanted: Array, found: Array, least: type[np.floating[Any]]) -> tuple[Array, Array]:
    """Those of the signal and the noise in each row, in a type of at least that precision."""
    wanted = wanted.astype(np.result_type(wanted, least), copy=False)
    difference = wanted - found
    return _dots(wanted, wanted), _dots(difference, difference)


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max(-1, keepdims=True)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(-1, keepdims=True)))


def _comes_from_a_layer(value: Value) -> bool:
    node = value.producer
    while isinstance(node, ops.View | ops.Quantize | ops.Dequantize):
        node = node.input.producer
    return isinstance(node, ops.Linear) and not node.options.get("activation")
