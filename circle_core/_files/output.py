"""Writing a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
import stat
import sys
from collections.abc import Callable, Iterator
from typing import BinaryIO

from .._errors import CircleError, UsageError

StrPath = str | os.PathLike[str]
_BUFFER = 1 << 20


def is_standard_output(path: StrPath) -> bool:
    try:
        return os.path.samestat(os.stat(path), os.fstat(1))
    except OSError:
        return False


@contextlib.contextmanager
def atomic_output(path: StrPath) -> Iterator[BinaryIO]:
    """Opens a file that takes the place of `path` only if the block ends without an error.

    A pipe or a device is written to, never replaced. A failure is a `CircleError`.
    """
    try:
        if is_standard_output(path):
            sys.stdout.flush()
            with open(1, "wb", _BUFFER, closefd=False) as file:
                yield file
        elif os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb", _BUFFER) as file:
                yield file
        else:
            with _replacing(os.path.realpath(path)) as file:
                yield file
    except OSError as error:
        raise CircleError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    temporary = os.path.join(os.path.dirname(path), f".circle-run-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", _BUFFER) as file:
            with contextlib.suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
            yield file
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise


def destination(flag: str, *suffixes: str) -> Callable[[str], str]:
    """Parses an option that names a file to write, and checks it before the work that fills it.

    The suffix keeps a slip of the hand from overwriting a model or its data.
    """

    def checked(path: str) -> str:
        if not path.lower().endswith(suffixes):
            raise UsageError(f"{flag} needs a name that ends in {suffixes[0]}, not {path!r}")
        if os.path.isdir(path):
            raise UsageError(f"{flag}: {path} is a folder")
        if not os.path.isdir(folder := os.path.dirname(path) or "."):
            raise UsageError(f"{flag}: there is no folder {folder}")
        return path

    return checked
