"""Samples that a Python program hands over."""

from __future__ import annotations

import io
import itertools
import pickle
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from .fitting import DataError, Interface, Sample, Stack, located


def read_object(source: Any, interface: Interface) -> Iterator[Sample]:
    """An item is an array, a list with one per input, or a mapping; each array may be a stack."""
    items = source() if callable(source) else source
    if isinstance(items, Mapping | np.ndarray):
        items = [items]
    if not isinstance(items, Iterable):
        raise DataError(f"the data is {type(items).__name__}; expected a path or an iterable")
    for number, item in enumerate(items):
        with located(f"item {number} of the data", ValueError):
            if isinstance(item, Mapping):
                arrays = [item[name] for name in interface.choose(item)]
            elif isinstance(item, list | tuple) and _is_one_per_input(item, interface):
                arrays = list(item)
            else:
                arrays = [item]
            yield from interface.fit([Stack.of(np.asarray(array)) for array in arrays])


def _is_one_per_input(item: list[Any] | tuple[Any, ...], interface: Interface) -> bool:
    """False for nested lists of numbers that spell out the array of a model's only input."""
    return len(interface.inputs) != 1 or any(getattr(each, "ndim", 0) for each in item)


class Replayable:
    """Lets a generator be read several times, by keeping its items in a nameless file."""

    def __init__(self, items: Iterator[Any]) -> None:
        self._items = items
        self._spool = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    def __iter__(self) -> Iterator[Any]:
        offset = 0
        while offset < self._spool.seek(0, io.SEEK_END) or self._spool_another():
            self._spool.seek(offset)
            item = pickle.load(self._spool)  # only ever what this object wrote
            offset = self._spool.tell()
            yield item

    def _spool_another(self) -> bool:
        for item in itertools.islice(self._items, 1):
            pickle.dump(item, self._spool)
            return True
        return False
