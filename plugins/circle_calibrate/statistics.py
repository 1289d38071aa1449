"""What calibration saw of each activation. Statistics merge, and can be saved."""

from __future__ import annotations

import array
import json
import os
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from circle_core import Array, CircleError, DType, Module, Value, atomic_output, read_json

from .data.fitting import DataError, located
from .histogram import BINS, Histogram

_FORMAT, _VERSION = "circle-run statistics", 1
_LOWEST = np.finfo(np.float32).min
_FIRST_NUMBERS = 1 << 12
"""So many take no longer to read than numpy takes to start."""


def activations(module: Module) -> dict[str, Value]:
    """The computed float32 values, under keys that stay the same from run to run."""
    found: dict[str, Value] = {}
    for number, graph in enumerate(module.graphs):
        namesakes: Counter[str] = Counter()
        for value in (*graph.inputs, *(result for node in graph for result in node.results)):
            if value.dtype is DType.FLOAT32:
                found[f"{number}/{namesakes[value.name]}/{value.name}"] = value
                namesakes[value.name] += 1
    return found


class TensorStatistics:
    """One activation, without NaN, infinities and the lowest float32, which masks use.

    Attributes:
        minima: Of each sample in order, or in a loop of each iteration. So are `maxima`.
        histogram: Of all its elements, if that was asked for.
    """

    def __init__(self) -> None:
        self.minima, self.maxima = array.array("f"), array.array("f")
        self.histogram: Histogram | None = None

    def observe(
        self, stack: Array, *, histogram: bool = False, clamp: tuple[float, float] | None = None
    ) -> None:
        """Notes the samples along the first axis of `stack`.

        Args:
            clamp: Bounds that the numbers cannot pass. Once one is met, the search for it ends.
        """
        numbers = stack if stack.size else np.zeros(len(stack), np.float32)
        low, high = clamp if clamp and not histogram else (None, None)  # it needs the whole sweep
        minima, maxima = _extremes(np.minimum, numbers, low), _extremes(np.maximum, numbers, high)
        if not (minima.min() > _LOWEST and maxima.max() < np.inf):
            usable = np.isfinite(numbers) & (numbers != _LOWEST)
            axes = _within_a_sample(numbers)
            counted = usable.any(axes)
            minima = numbers.min(axes, where=usable, initial=np.inf)[counted]
            maxima = numbers.max(axes, where=usable, initial=-np.inf)[counted]
            numbers = numbers[usable]
        counts = Histogram.of(numbers) if histogram else None
        self._extend(minima.tobytes(), maxima.tobytes(), counts)

    def merge(self, later: TensorStatistics) -> None:
        """Adds the samples of `later`, as if they had followed these."""
        self._extend(later.minima.tobytes(), later.maxima.tobytes(), later.histogram)

    def _extend(self, minima: bytes, maxima: bytes, histogram: Histogram | None) -> None:
        if not self.minima:
            self.histogram = histogram
        elif minima:  # a histogram of only some samples would mislead
            self.histogram = self.histogram and histogram and self.histogram.merged(histogram)
        self.minima.frombytes(minima)
        self.maxima.frombytes(maxima)


def _within_a_sample(stack: Array) -> tuple[int, ...]:
    """The axes to reduce over. To flatten them would copy the result of a Transpose."""
    return tuple(range(1, stack.ndim))


def _extremes(pick: np.ufunc, stack: Array, bound: float | None) -> Array:
    """Of each sample. A Relu's result nearly always has a zero among its first numbers."""
    if bound is not None and stack.flags.c_contiguous and stack[0].size > _FIRST_NUMBERS:
        first: Array = pick.reduce(stack.reshape(len(stack), -1)[:, :_FIRST_NUMBERS], 1)
        if (first == bound).all():
            return first
    return np.asarray(pick.reduce(stack, _within_a_sample(stack)))


class Statistics:
    """A model's activations over some samples.

    Attributes:
        tensors: By the keys of `activations`. Those of a branch that was never taken are missing.
    """

    def __init__(self, samples: int = 0) -> None:
        self.samples = samples
        self.tensors: defaultdict[str, TensorStatistics] = defaultdict(TensorStatistics)

    def merge(self, later: Statistics) -> None:
        """Adds the samples of `later`, as if they had followed these."""
        self.samples += later.samples
        for key, tensor in later.tensors.items():
            self.tensors[key].merge(tensor)

    def by_value(self, module: Module) -> dict[Value, TensorStatistics]:
        """The statistics of each activation of the model that has some."""
        keyed = activations(module).items()
        return {value: self.tensors[key] for key, value in keyed if key in self.tensors}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes them as JSON, whole or not at all."""
        with atomic_output(path) as file:
            file.write(as_json(self).encode())

    @staticmethod
    def load(path: str | os.PathLike[str]) -> Statistics:
        """Reads what `save` or `--save-statistics` wrote."""
        try:
            saved = read_json(path)
        except CircleError as error:
            raise DataError(*error.lines) from error
        with located(os.fspath(path)):
            try:
                return _parsed(saved)
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                raise DataError("not a file that --save-statistics wrote, or damaged") from None


def as_json(statistics: Statistics) -> str:
    tensors = {
        key: {
            "minima": tensor.minima.tolist(),
            "maxima": tensor.maxima.tolist(),
            "histogram": tensor.histogram and [part.tolist() for part in tensor.histogram],
        }
        for key, tensor in statistics.tensors.items()
    }
    saved = {"format": _FORMAT, "version": _VERSION, "samples": statistics.samples}
    return json.dumps(saved | {"tensors": tensors})


def _parsed(saved: Any) -> Statistics:
    if saved["format"] != _FORMAT:
        raise ValueError
    if isinstance(saved["version"], str):
        raise DataError(f'the version is the text "{saved["version"]}"; write it without quotes')
    if saved["version"] != _VERSION:
        raise DataError(f"statistics of version {saved['version']}; this release reads {_VERSION}")
    statistics = Statistics(int(saved["samples"]))
    for key, fields in saved["tensors"].items():
        tensor = statistics.tensors[key]
        tensor.minima.fromlist(fields["minima"])
        tensor.maxima.fromlist(fields["maxima"])
        if not np.isfinite([tensor.minima, tensor.maxima]).all():
            raise ValueError
        if fields["histogram"] is not None:
            tensor.histogram = Histogram(*np.array(fields["histogram"], np.int64).reshape(2, -1))
            if not all(0 <= code < BINS for code in tensor.histogram.bins):
                raise ValueError
    return statistics
