"""ONE's HDF5 files: a dataset `/value/SAMPLE/INPUT` for each sample and input, numbered from 0."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from circle_core import Array

from .fitting import MAX_SAMPLE_BYTES, DataError, Interface, Sample, Stack, check_size, located
from .raw import read_raw


def read_hdf5(path: Path, interface: Interface) -> Iterator[Sample]:
    try:
        import h5py
    except ImportError:
        raise DataError('HDF5 needs h5py: in a clone, run pip install ".[hdf5]"') from None

    def member(group: Any, name: object, kind: type) -> Any:
        if not isinstance(found := group.get(str(name)), kind):
            raise DataError(f"{group.name.rstrip('/')}/{name} is missing; see /value/SAMPLE/INPUT")
        return found

    with h5py.File(path, "r") as file:
        records = member(file, "value", h5py.Group)
        is_raw = "rawData" in records.attrs
        for number in range(len(records)):
            with located(f"sample {number}", RuntimeError, TypeError, ValueError):
                record = member(records, number, h5py.Group)
                if len(record) != len(interface.inputs):
                    raise DataError(f"{len(record)} arrays, but the model takes {interface}")
                datasets = [member(record, index, h5py.Dataset) for index in range(len(record))]
                if is_raw:
                    yield [
                        read_raw(dataset.nbytes, _loaded(dataset).tobytes, [value])[0]
                        for dataset, value in zip(datasets, interface.inputs, strict=True)
                    ]
                else:
                    yield from interface.fit(list(map(_stack, datasets)))


def _stack(dataset: Any) -> Stack:
    return Stack(tuple(dataset.shape), lambda count: _loaded(dataset).reshape(count, -1))


def _loaded(dataset: Any) -> Array:
    check_size(dataset.nbytes, MAX_SAMPLE_BYTES, "a dataset")
    array: Array = dataset[...]
    return array
