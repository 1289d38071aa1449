"""NumPy's files, read a sample at a time. `numpy.load` would unpack a whole array."""

from __future__ import annotations

import contextlib
import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy_format

from circle_core import Array

from .fitting import (
    MAX_SAMPLE_BYTES,
    MAX_UNPACKED_BYTES,
    DataError,
    Interface,
    Sample,
    Stack,
    check_size,
)

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(ValueError, TypeError, SyntaxError, tokenize.TokenError),
)
"""What zipfile and numpy's header parser raise for a damaged file."""


def read_npz(path: Path, interface: Interface) -> Iterator[Sample]:
    with _reading(".npz"), contextlib.ExitStack() as files:
        archive = files.enter_context(zipfile.ZipFile(path))
        members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
        chosen = [members[name] for name in interface.choose(members)]
        yield from interface.fit(
            [_stack(files.enter_context(archive.open(each)), each.file_size) for each in chosen]
        )


def read_npy(paths: list[Path], interface: Interface) -> Iterator[Sample]:
    """Reads one file per input."""
    with _reading(".npy"), contextlib.ExitStack() as files:
        yield from interface.fit(
            [_stack(files.enter_context(path.open("rb")), path.stat().st_size) for path in paths]
        )


@contextlib.contextmanager
def _reading(kind: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DataError(f"not a readable {kind} file ({error})") from error


def _stack(file: IO[bytes], file_size: int) -> Stack:
    is_first_version = npy_format.read_magic(file) == (1, 0)
    read_header = (
        npy_format.read_array_header_1_0 if is_first_version else npy_format.read_array_header_2_0
    )
    shape, is_fortran, dtype = read_header(file)
    if dtype.hasobject:
        raise DataError("it holds pickled objects, which are never loaded; save arrays of numbers")
    size = math.prod(shape) * dtype.itemsize
    check_size(size, MAX_UNPACKED_BYTES, "an array")
    if min(shape, default=0) < 0 or size > file_size - file.tell():
        raise DataError(f"the file is too short for an array of the shape {list(shape)}")

    def cut(count: int) -> Iterator[Array]:
        if is_fortran:  # its samples are interleaved
            check_size(size, MAX_SAMPLE_BYTES, "an array in Fortran order")
            whole = np.frombuffer(file.read(size), dtype).reshape(shape, order="F")
            yield from whole.reshape(count, -1)
        else:
            check_size(size // count, MAX_SAMPLE_BYTES, "a sample")
            for _ in range(count):
                yield np.frombuffer(file.read(size // count), dtype)

    return Stack(shape, cut)
