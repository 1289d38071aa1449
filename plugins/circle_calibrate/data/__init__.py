"""Data sets: the user's files or iterables, read as a stream of samples that fit a model."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from circle_core import Context, Module, UsageError

from ..settings import Settings
from .files import read_path
from .fitting import DataError, Interface, Sample
from .objects import Replayable, read_object

__all__ = ["DataError", "DataSet", "Sample", "is_unused", "samples_of"]


class DataSet:
    """Samples for a model's main graph, each a list with an array of the right type per input.

    Args:
        source: A path, an array, a mapping of arrays, an iterable of samples, or a function that
            gives such an iterable.
        format: How to read a path, if not by its extension.
    """

    def __init__(self, source: Any, module: Module, format: str | None = None) -> None:
        self._source, self._format, self._interface = source, format, Interface(module)

    def __iter__(self) -> Iterator[Sample]:
        source = self._source
        if isinstance(source, str | os.PathLike):
            name, samples = source, read_path(Path(source), self._interface, self._format)
        else:
            name, samples = "the data", read_object(source, self._interface)
        is_empty = True
        for sample in samples:
            is_empty = False
            yield sample
        if is_empty:
            raise DataError(f"{name} has no samples; the model takes {self._interface}")


def samples_of(context: Context, module: Module) -> DataSet:
    """The run's `--data`, which may be read any number of times."""
    source = context.state(_Source)
    if source.given is None:
        raise UsageError("calibration needs samples of the model's input: give --data FILE")
    source.is_used = True
    return DataSet(source.given, module, context.settings(Settings).data_format)


def is_unused(context: Context) -> bool:
    """Whether the run was given `--data` that nothing has asked for."""
    source = context.state(_Source)
    return source.given is not None and not source.is_used


class _Source:
    def __init__(self, context: Context) -> None:
        given = context.settings(Settings).data
        self.given = Replayable(given) if isinstance(given, Iterator) else given
        self.is_used = False
