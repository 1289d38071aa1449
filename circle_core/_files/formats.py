"""File formats, and loading and saving by path."""

from __future__ import annotations

import contextlib
import copyreg
import mmap
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from .._errors import CircleError, ModelError, PluginError, describe
from .._ir.module import Module
from ..ops import DeclaredCustom
from .custom import recognise_custom_operators
from .output import StrPath, atomic_output
from .reader import read
from .schema import CIRCLE, TFLITE, Dialect
from .writer import write


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """A way to store modules.

    Attributes:
        suffix: Chooses the format of an output, as in ".tflite".
        target: The name of the target that such an output is for, unless the user names another.
        recognises: Tells an input of this format by its first 64 bytes.
        read: Builds a module from the mapped file.
        write: Gives the pieces of a file. Its second argument takes warnings.
    """

    suffix: str
    target: str
    recognises: Callable[[bytes], bool]
    read: Callable[[mmap.mmap | bytes], Module]
    write: Callable[[Module, Callable[[str], None]], Iterable[bytes | memoryview]]


def blaming(given: FileFormat, owner: object) -> FileFormat:
    """The same format, whose unforeseen failures name its plugin."""

    @contextlib.contextmanager
    def blame() -> Iterator[None]:
        try:
            yield
        except (CircleError, MemoryError):
            raise
        except Exception as error:
            raise PluginError(
                f"the format {given.suffix} of {owner} failed: {describe(error)}"
            ) from error

    def pieces(module: Module, warn: Callable[[str], None]) -> Iterator[bytes | memoryview]:
        with blame():
            yield from given.write(module, warn)

    return replace(
        given, recognises=blame()(given.recognises), read=blame()(given.read), write=pieces
    )


def _format(suffix: str, target: str, dialect: Dialect) -> FileFormat:
    return FileFormat(
        suffix=suffix,
        target=target,
        recognises=lambda head: head[4:8] == dialect.identifier,
        read=partial(read, dialect=dialect),
        write=partial(write, dialect=dialect),
    )


BUILTIN_FORMATS = _format(".circle", "circle", CIRCLE), _format(".tflite", "litert", TFLITE)

_IMPOSTORS = {
    b"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"PK\3\4": "a zip archive; unpack it first",
    b"\x89HDF": "an HDF5 file",
    b"<": "probably a web page that was saved in its place",
}


def load(source: StrPath | bytes, *, formats: Sequence[FileFormat] = BUILTIN_FORMATS) -> Module:
    """Reads a model from a path or from bytes. Weights stay in the file until they are needed."""
    data = source if isinstance(source, bytes) else _mapped(source, formats)
    try:
        found = _recognise(data[:64], formats)
        module = found.read(data)
    except ModelError as error:
        if isinstance(source, bytes):
            raise
        raise ModelError(f"{os.fspath(source)}: {error}") from error
    module.format = found.suffix
    return module


def save(
    module: Module,
    path: StrPath,
    *,
    format: str | None = None,
    formats: Sequence[FileFormat] = BUILTIN_FORMATS,
    warn: Callable[[str], None] = warnings.warn,
) -> int:
    """Writes a model whole or not at all, and returns its size. `path` may be the input's.

    The format is `format`, such as ".tflite"; else the path's suffix; else the module's own.
    """
    pieces = choose_format(module, format or path, formats).write(module, warn)
    with atomic_output(path) as file:
        return sum(map(file.write, pieces))


def to_bytes(module: Module, format: str | None = None) -> bytes:
    """The file that `save` would write, for a runtime that takes a model from memory."""
    pieces = choose_format(module, format or "", BUILTIN_FORMATS).write(module, lambda _: None)
    return b"".join(map(bytes, pieces))


def choose_format(module: Module, path: StrPath, formats: Sequence[FileFormat]) -> FileFormat:
    endings = os.fspath(path).lower(), module.format, ".circle"
    return next(found for ending in endings for found in formats if ending.endswith(found.suffix))


def _pickled(module: Module) -> tuple[Any, ...]:
    """The ring of nodes is deeper than pickle can recurse; a file is flat."""
    kinds = {type(node) for graph in module.graphs for node in graph}
    circle_only = any((kind.code or 0) < 0 for kind in kinds)
    declared = [kind for kind in kinds if issubclass(kind, DeclaredCustom)]
    return _unpickled, (to_bytes(module, ".circle" if circle_only else None), declared)


copyreg.pickle(Module, _pickled)


def _unpickled(raw: bytes, declared: list[type[DeclaredCustom]]) -> Module:
    module = load(raw)
    recognise_custom_operators(module, declared)
    return module


def _mapped(path: StrPath, formats: Sequence[FileFormat]) -> mmap.mmap | bytes:
    try:
        with open(path, "rb") as file:
            try:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            except (ValueError, OSError):  # empty, or a pipe or a device that may never end
                head = file.read(64)
                return (
                    head + file.read() if any(each.recognises(head) for each in formats) else head
                )
    except OSError as error:
        raise CircleError(f"cannot read {os.fspath(path)}: {error.strerror}") from error


def _recognise(head: bytes, formats: Sequence[FileFormat]) -> FileFormat:
    for candidate in formats:
        if candidate.recognises(head):
            return candidate
    if not head:
        raise ModelError("the file is empty")
    hint = next(
        (f": it is {what}" for start, what in _IMPOSTORS.items() if head.startswith(start)), ""
    )
    raise ModelError(f"not a Circle or TFLite model{hint}")
