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

from circle_core import unknown

from .fitting import DataError, Interface, Sample, Stack, located


def read_object(source: Any, interface: Interface) -> Iterator[Sample]:
    """An item is an array, a list with one per input, or a mapping; each array may be a stack.

    It may have a label after it, or as for TensorFlow's converter a signature's key before it.
    """
    items = source() if callable(source) else source
    if isinstance(items, Mapping | np.ndarray) or _is_arrays_and_labels(items):
        items = [items]
    if not isinstance(items, Iterable):
        raise DataError(f"the data is {type(items).__name__}; expected a path or an iterable")
    for number, item in enumerate(items):
        with located(f"item {number} of the data", ValueError):
            if _is_pair(item) and isinstance(item[0], str):
                key, item = item
                if key not in interface.all_keys:
                    raise unknown("signature", key, interface.all_keys)
                if key not in interface.keys:
                    continue
            arrays = _arrays_of(item, interface)
            yield from interface.fit([Stack.of(np.asarray(array)) for array in arrays])


def _arrays_of(item: Any, interface: Interface) -> list[Any]:
    if isinstance(item, Mapping):
        return [item[name] for name in interface.choose(item)]
    if _is_labelled(item, interface):
        return _arrays_of(item[0], interface)
    if isinstance(item, list | tuple) and (len(interface.inputs) != 1 or _holds_arrays(item)):
        return list(item)
    return [item]  # an array, or nested lists of numbers that spell one out


def _is_pair(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) == 2


def _holds_arrays(item: Any) -> bool:
    return isinstance(item, list | tuple) and any(getattr(each, "ndim", 0) for each in item)


def _is_labelled(item: Any, interface: Interface) -> bool:
    """Whether it is `(inputs, label)`, as Keras and PyTorch give them."""
    if not _is_pair(item):
        return False
    has_all_inputs = isinstance(item[0], Mapping) or _holds_arrays(item[0])
    return has_all_inputs or (len(interface.inputs) == 1 and _holds_arrays(item))


def _is_arrays_and_labels(items: Any) -> bool:
    """Whether it is `(x_train, y_train)`, and not two samples."""
    is_arrays = _is_pair(items) and all(isinstance(each, np.ndarray) for each in items)
    return is_arrays and isinstance(items, tuple) and items[0].ndim != items[1].ndim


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
