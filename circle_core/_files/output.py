"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
import threading
from collections.abc import Iterator
from typing import BinaryIO

from .._errors import CircleError

StrPath = str | os.PathLike[str]
_BUFFER = 1 << 20
LARGE_FILE = 1 << 24
"""From this size on, writing takes long enough to prepare for it."""


def is_standard_output(path: StrPath) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(1))
    except OSError:
        return False


def is_same_file(first: StrPath, second: StrPath) -> bool:
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False


def is_stream(path: StrPath) -> bool:
    """Whether it is a pipe or a device, which is written to and never replaced."""
    return is_standard_output(path) or (os.path.exists(path) and not os.path.isfile(path))


@contextlib.contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """Opens a file that takes the place of `path` only if the block ends without an error.

    A pipe or a device is written to, never replaced. A failure is a `CircleError`. A pass writes
    with `Context.files` instead, which waits until the whole run has succeeded.
    """
    if is_stream(path):
        with _writing(path), _open_stream(path) as file:
            yield file
    else:
        draft = Draft(path)
        try:
            with draft.open() as file:
                yield file
            draft.put_in_place()
        finally:
            draft.discard()


class Draft:
    """A temporary file beside the one that it is to replace."""

    def __init__(self, path: StrPath) -> None:
        self._path, self._real_path = path, os.path.realpath(path)
        name = f".circle-run-{os.urandom(6).hex()}.tmp"
        self._temporary = os.path.join(os.path.dirname(self._real_path), name)
        self._file: BinaryIO | None = None
        self._filler: threading.Thread | None = None
        self._stop_filling = threading.Event()

    def reserve(self, size: int) -> None:
        """Fills the file with zeros, in a thread, until it has that size or `open` is called.

        Most of the time of writing goes on getting the pages, which can be done beside other work.
        """

        def fill(file: BinaryIO) -> None:
            zeros = bytes(LARGE_FILE)
            with contextlib.suppress(OSError):  # the real content may yet fit
                for _ in range(size // len(zeros)):
                    if not self._stop_filling.is_set():
                        os.write(file.fileno(), zeros)  # past the buffer, which could keep a rest

        with _writing(self._path):
            self._filler = threading.Thread(target=fill, args=[self._created()])
        self._filler.start()

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        self._end_filling()
        with _writing(self._path), self._file or self._created() as file:
            file.seek(0)
            yield file
            file.truncate()

    def put_in_place(self) -> None:
        with _writing(self._path):
            os.replace(self._temporary, self._real_path)

    def discard(self) -> None:
        self._end_filling()
        with contextlib.suppress(OSError):
            if self._file:
                self._file.close()
        with contextlib.suppress(OSError):
            os.unlink(self._temporary)

    def _created(self) -> BinaryIO:
        self._file = open(self._temporary, "xb", _BUFFER)  # noqa: SIM115
        with contextlib.suppress(FileNotFoundError):
            os.chmod(self._temporary, stat.S_IMODE(os.stat(self._real_path).st_mode))
        return self._file

    def _end_filling(self) -> None:
        self._stop_filling.set()
        if self._filler:
            self._filler.join()


def _open_stream(path: StrPath) -> BinaryIO:
    if not is_standard_output(path):
        return open(path, "wb", _BUFFER)
    sys.stdout.flush()
    return open(1, "wb", _BUFFER, closefd=False)


@contextlib.contextmanager
def _writing(path: StrPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CircleError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error
