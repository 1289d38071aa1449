"""Opens an input: maps it, tells its format, and says what it is instead if it is no model."""

from __future__ import annotations

import contextlib
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

from .._errors import CircleError, ModelError
from .._ir.module import Module
from .formats import FileFormat
from .output import StrPath

if TYPE_CHECKING:
    from .._passes.context import Context

Opener = Callable[["Context | None"], Module]
_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"PK\3\4": "a zip archive; unpack it first",
    b"\x89HDF": "an HDF5 file",
    b"<": "probably a web page that was saved in its place",
}


def open_model(
    source: StrPath | bytes, formats: Iterable[FileFormat], *, detached: bool = False
) -> tuple[FileFormat, Opener]:
    """The format of a model, and a function that reads it, for which a front end needs a context.

    Args:
        detached: Whether to map a copy, since Windows cannot replace a file that is mapped.
    """
    name = "" if isinstance(source, bytes) else os.fspath(source)
    data: mmap.mmap | bytes = b""
    found = _format_of_folder(name, formats) if os.path.isdir(name) else None
    if found is None:
        data = source if isinstance(source, bytes) else _mapped(source, formats, detached)
        with _located(name):
            found = _recognise(data[:64], name, formats)

    def build(context: Context | None) -> Module:
        with _located(name):
            if found.translate and name and context:
                module = found.translate(Path(name), context)
            elif found.read:
                module = found.read(data)
            else:
                raise ModelError(f"a {found.suffix} model can only be read from a file")
        module.format = found.suffix
        return module

    return found, build


@contextlib.contextmanager
def _located(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if not name:
            raise
        raise ModelError(f"{name}: {error.lines[0]}", *error.lines[1:]) from error


def _mapped(path: StrPath, formats: Iterable[FileFormat], detached: bool) -> mmap.mmap | bytes:
    try:
        with _open_copy(path) if detached and os.path.isfile(path) else open(path, "rb") as file:
            try:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            except (ValueError, OSError):  # empty, or a pipe or a device that may never end
                head = file.read(64)
                is_model = any(each.recognises and each.recognises(head) for each in formats)
                return head + file.read() if is_model else head
    except OSError as error:
        raise CircleError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


@contextlib.contextmanager
def _open_copy(path: StrPath) -> Iterator[IO[bytes]]:
    """The copy has no name, and lasts as long as it is mapped."""
    import shutil
    import tempfile

    with open(path, "rb") as file, tempfile.TemporaryFile() as copy:
        try:
            shutil.copyfileobj(file, copy)
            copy.seek(0)
        except OSError as error:
            raise CircleError(
                f"cannot write a copy of {path} to work on: {error.strerror}"
            ) from error
        yield copy


def _format_of_folder(name: str, formats: Iterable[FileFormat]) -> FileFormat | None:
    candidates = (each for each in formats if each.folder_with)
    return next((each for each in candidates if Path(name, each.folder_with).is_file()), None)


def _recognise(head: bytes, name: str, formats: Iterable[FileFormat]) -> FileFormat:
    for candidate in formats:
        if candidate.recognises and candidate.recognises(head):
            return candidate
    for candidate in formats if head else ():
        is_readable = candidate.read or candidate.translate
        if is_readable and not candidate.recognises and name.lower().endswith(candidate.suffix):
            return candidate
    if not head:
        raise ModelError("the file is empty")
    hint = next(
        (f": it is {what}" for start, what in _IMPOSTORS.items() if head.startswith(start)), ""
    )
    raise ModelError(f"not a Circle or TFLite model{hint}")
