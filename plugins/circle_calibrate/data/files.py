"""Chooses a reader for a path, and reads the two formats that only name other files."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from circle_core import Context

from ..settings import Settings
from .fitting import DataError, Interface, Sample, located
from .hdf5 import read_hdf5
from .npy import read_npy, read_npz
from .pictures import PictureReader
from .raw import read_raw_file
from .sound import SoundReader
from .tables import read_table

_MAX_LINE = 1 << 16
"""No list of paths has so long a line. A binary file may, and is not read to its end."""
_SUFFIXES = {
    "npz": [".npz"],
    "npy": [".npy"],
    "h5": [".h5", ".hdf5"],
    "image": [".png", ".jpg", ".jpeg", ".bmp", ".webp"],
    "wav": [".wav", ".flac"],
    "csv": [".csv", ".tsv"],
    "list": [".txt", ".lst", ".list", ".filelist"],
}
_FORMATS = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes}
_IN_FOLDERS = [("npz", "npy", "h5"), ("image",), ("wav",), ("csv",)]
"""A folder is read for the first of these that it has: a table beside pictures holds labels."""
_ONLY_FOR = {
    **dict.fromkeys(["image_mean", "image_std", "channel_order"], ("image", "picture files")),
    "sample_rate": ("wav", "recordings"),
    "columns": ("csv", "tables"),
}

Found = Iterator[tuple[Path, Sample]]
"""Samples, each with the file that holds it."""


class Reader:
    """Reads files of any format for one signature."""

    def __init__(self, interface: Interface, context: Context | None) -> None:
        self.interface, self.context = interface, context
        settings = context.settings(Settings) if context else Settings()
        warn = context.warn if context else lambda message: None
        self.readers: dict[str, Callable[[Path], Iterator[Sample]]] = {
            "npz": lambda path: read_npz(path, interface),
            "npy": lambda path: read_npy([path], interface),
            "h5": lambda path: read_hdf5(path, interface),
            "raw": lambda path: iter([read_raw_file(path, interface.inputs)]),
            "csv": lambda path: read_table(path, interface, settings.columns),
            "image": PictureReader(interface, settings, warn).read,
            "wav": SoundReader(interface, settings.sample_rate).read,
        }

    def read(self, path: Path, kind: str | None = None) -> Found:
        with located(path):
            path.stat()  # every format words a missing file alike
            if self.context:
                self.context.files.add_input(path, "read for --data")
            kind = kind or ("dir" if path.is_dir() else _format_of(path))
            if kind == "dir":
                yield from self.read_folder(path)
            elif kind == "list":
                yield from self.read_list(path)
            else:
                warn_of_idle_settings(self.context, kind)
                yield from ((path, sample) for sample in self.readers[kind](path))

    def read_member(self, path: Path) -> Found:
        """A file in a list or a folder. It cannot name further files, so there are no cycles."""
        return self.read(path, _format_of(path) if _format_of(path) in self.readers else "raw")

    def read_folder(self, folder: Path) -> Found:
        """Each file holds whole samples, unless there is a .npy file named after each input."""
        files = _files_in(folder)
        by_name = {path.stem: path for path in files if _format_of(path) == "npy"}
        names = self.interface.find(by_name)
        # Beside input_0.npy, input_1.npy is the next sample if the model has no second input.
        if names and not any(
            _unnumbered(name) in map(_unnumbered, names) for name in {*by_name} - {*names}
        ):
            samples = read_npy([by_name[name] for name in names], self.interface)
            yield from ((folder, sample) for sample in samples)
        else:
            for path in sorted(_members(folder, files), key=_natural_order):
                yield from self.read_member(path)

    def read_list(self, path: Path) -> Found:
        """Each line names one file with all inputs, or a file for each."""
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
                with located(f"line {number}"):
                    if "\0" in line or len(line) == _MAX_LINE:
                        raise DataError("not a list of files in UTF-8")
                    if line := line.strip():
                        names = [line] if os.path.isfile(line) else line.split()
                        yield from self.read_line(list(map(Path, names)))

    def read_line(self, paths: list[Path]) -> Found:
        for path in paths:
            if not os.path.isfile(path):
                raise DataError(
                    f"there is no file {path}; names are relative to the working directory"
                )
        if len(paths) == 1:
            yield from self.read_member(paths[0])
        elif len(paths) != len(self.interface.inputs):
            raise DataError(f"{len(paths)} files, but the model takes {self.interface}")
        elif all(_format_of(path) == "npy" for path in paths):
            yield from ((paths[0], sample) for sample in read_npy(paths, self.interface))
        else:
            sample = []
            for path, value in zip(paths, self.interface.inputs, strict=True):
                with located(path):
                    sample += read_raw_file(path, [value])
            yield paths[0], sample


def warn_of_idle_settings(context: Context | None, kind: str) -> None:
    """Who gives a mean for an array of pixels expects it to be subtracted."""
    if context is None:
        return
    given, default = context.settings(Settings), Settings()
    for name, (own_kind, files) in _ONLY_FOR.items():
        if kind != own_kind and not np.array_equal(getattr(given, name), getattr(default, name)):
            flag = f"--{name.replace('_', '-')}"
            context.warn(f"{flag} is only for {files}; other data is taken as it is")


def _format_of(path: Path) -> str:
    return _FORMATS.get(path.suffix.lower(), "raw")


def _files_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Hidden files and those in hidden folders don't count."""
    return [
        path
        for path in folder.glob(pattern)
        if path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    ]


def _members(folder: Path, files: list[Path]) -> list[Path]:
    """Pictures and sounds may lie in further folders, as they often do with one for each class."""
    for kinds in _IN_FOLDERS:
        candidates = _files_in(folder, "**/*") if kinds[0] in ("image", "wav") else files
        if members := [path for path in candidates if _format_of(path) in kinds]:
            return members
    return files


def _unnumbered(name: str) -> str:
    return name.rstrip("0123456789")


def _natural_order(path: Path) -> tuple[str, str]:
    """Puts 9.npy before 10.npy."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), path.as_posix()), path.name
