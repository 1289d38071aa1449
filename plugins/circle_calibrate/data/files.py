"""Chooses a reader for a path, and reads the two formats that only name other files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from .fitting import DataError, Interface, Sample, located
from .hdf5 import read_hdf5
from .npy import read_npy, read_npz
from .raw import read_raw_file

_MAX_LINE = 1 << 16
_ARRAY_FORMATS = {".npz": "npz", ".npy": "npy", ".h5": "h5", ".hdf5": "h5"}
_FORMATS = _ARRAY_FORMATS | {".txt": "list", ".lst": "list", ".list": "list", ".filelist": "list"}


def read_path(path: Path, interface: Interface, kind: str | None = None) -> Iterator[Sample]:
    with located(path):
        path.stat()  # every format words a missing file alike
        kind = kind or ("dir" if path.is_dir() else _FORMATS.get(path.suffix.lower(), "raw"))
        yield from _READERS[kind](path, interface)


def _read_member(path: Path, interface: Interface) -> Iterator[Sample]:
    """A file in a list or a folder. It cannot name further files, so there are no cycles."""
    with located(path):
        yield from _READERS[_ARRAY_FORMATS.get(path.suffix.lower(), "raw")](path, interface)


def _read_folder(folder: Path, interface: Interface) -> Iterator[Sample]:
    """Each file holds whole samples, unless there is a .npy file named after each input."""
    files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith(".")]
    arrays = [path for path in files if path.suffix.lower() in _ARRAY_FORMATS]
    by_name = {path.stem: path for path in arrays if path.suffix.lower() == ".npy"}
    names = interface.find(by_name)
    # Beside input_0.npy, input_1.npy is the next sample if the model has no second input.
    if names and not any(
        _unnumbered(name) in map(_unnumbered, names) for name in {*by_name} - {*names}
    ):
        yield from read_npy([by_name[name] for name in names], interface)
    else:
        for path in sorted(arrays or files, key=_natural_order):
            yield from _read_member(path, interface)


def _unnumbered(name: str) -> str:
    return name.rstrip("0123456789")


def _natural_order(path: Path) -> tuple[str, str]:
    """Puts 9.npy before 10.npy."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.name), path.name


def _read_list(path: Path, interface: Interface) -> Iterator[Sample]:
    """Each line names one file with all inputs, or a file for each."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
            with located(f"line {number}"):
                if "\0" in line or len(line) == _MAX_LINE:
                    raise DataError("not a list of files in UTF-8")
                if line := line.strip():
                    names = [line] if os.path.isfile(line) else line.split()
                    yield from _read_line(list(map(Path, names)), interface)


def _read_line(paths: list[Path], interface: Interface) -> Iterator[Sample]:
    for path in paths:
        if not os.path.isfile(path):
            raise DataError(f"there is no file {path}; names are relative to the working directory")
    if len(paths) == 1:
        yield from _read_member(paths[0], interface)
    elif len(paths) != len(interface.inputs):
        raise DataError(f"{len(paths)} files, but the model takes {interface}")
    elif all(path.suffix.lower() == ".npy" for path in paths):
        yield from read_npy(paths, interface)
    else:
        sample = []
        for path, value in zip(paths, interface.inputs, strict=True):
            with located(path):
                sample += read_raw_file(path, [value])
        yield sample


_READERS: dict[str, Callable[[Path, Interface], Iterator[Sample]]] = {
    "npz": read_npz,
    "npy": lambda path, interface: read_npy([path], interface),
    "h5": read_hdf5,
    "raw": lambda path, interface: iter([read_raw_file(path, interface.inputs)]),
    "list": _read_list,
    "dir": _read_folder,
}
