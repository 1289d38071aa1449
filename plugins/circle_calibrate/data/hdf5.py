"""HDF5 files: ONE's, with a dataset `/value/SAMPLE/INPUT` for each sample and input, and plain ones."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from circle_core import Array, import_extra

from .fitting import (
    MAX_SAMPLE_BYTES,
    MAX_UNPACKED_BYTES,
    DataError,
    Interface,
    Sample,
    Stack,
    check_size,
    located,
)
from .raw import read_raw

_DAMAGE = RuntimeError, TypeError, ValueError
"""What h5py raises for a damaged file, besides OSError."""


def read_hdf5(path: Path, interface: Interface) -> Iterator[Sample]:
    h5py = import_extra("h5py", "HDF5", "hdf5")
    if not h5py.is_hdf5(path):
        raise DataError(
            "not an HDF5 file, as it lacks the signature; for a list of files, give the format "
            "'list' (--data-format, or --input_data_format in ONE's commands)"
        )
    with h5py.File(path, "r") as file:
        is_ones = isinstance(file.get("value"), h5py.Group)
        yield from (_read_records if is_ones else _read_arrays)(h5py, file, interface)


def _read_records(h5py: Any, file: Any, interface: Interface) -> Iterator[Sample]:
    def member(group: Any, name: object, kind: type) -> Any:
        if not isinstance(found := group.get(str(name)), kind):
            raise DataError(f"{group.name.rstrip('/')}/{name} is missing; see /value/SAMPLE/INPUT")
        return found

    records = file["value"]
    for number in range(len(records)):
        with located(f"sample {number}", *_DAMAGE):
            record = member(records, number, h5py.Group)
            if len(record) != len(interface.inputs):
                raise DataError(f"{len(record)} arrays, but the model takes {interface}")
            datasets = [member(record, index, h5py.Dataset) for index in range(len(record))]
            if "rawData" in records.attrs:
                yield [
                    read_raw(dataset.nbytes, _loaded(dataset).tobytes, [value])[0]
                    for dataset, value in zip(datasets, interface.inputs, strict=True)
                ]
            else:
                yield from interface.fit(list(map(_stack, datasets)))


def _read_arrays(h5py: Any, file: Any, interface: Interface) -> Iterator[Sample]:
    """The datasets are named as the arrays of a .npz file are."""
    names: list[str] = []
    with located("its datasets", *_DAMAGE):
        file.visit(names.append)
        datasets = [name for name in names if isinstance(file[name], h5py.Dataset)]
        yield from interface.fit([_stack(file[name]) for name in interface.choose(datasets)])


def _stack(dataset: Any) -> Stack:
    def cut(count: int) -> Iterator[Array]:
        if count == 1:
            yield _loaded(dataset)
            return
        check_size(dataset.nbytes // count, MAX_SAMPLE_BYTES, "a sample")
        rows = len(dataset) // count
        yield from (dataset[start : start + rows] for start in range(0, len(dataset), rows))

    check_size(dataset.nbytes, MAX_UNPACKED_BYTES, "a dataset")
    return Stack(tuple(dataset.shape), cut)


def _loaded(dataset: Any) -> Array:
    check_size(dataset.nbytes, MAX_SAMPLE_BYTES, "a dataset")
    array: Array = dataset[...]
    return array
