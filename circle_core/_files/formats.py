"""File formats, and loading and saving by path."""

from __future__ import annotations

import contextlib
import copyreg
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from .._errors import CircleError, ModelError, PluginError, describe
from .._ir.module import Module
from ..ops import DeclaredCustom
from .custom import recognise_custom_operators
from .output import StrPath
from .reader import read
from .runtime import Runtime
from .schema import CIRCLE, TFLITE, Dialect
from .writer import write

if TYPE_CHECKING:
    from .._passes.context import Context

Opener = Callable[["Context | None"], Module]
Warn = Callable[[str], None]
Pieces = Iterable[bytes | memoryview]


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """A way to store modules.

    Attributes:
        suffix: Chooses the format of an output, as in ".tflite".
        target: The name of the target that such an output is for, unless the user names another.
        recognises: Tells an input of this format by its first 64 bytes. Without it, the suffix does.
        folder_with: A folder that holds a file of this name is of this format, for `translate`.
        read: Builds a module from the mapped file.
        translate: In place of `read`, for a front end: builds a module from the path, with the
            settings and rules of the run. The format's plugin then joins that run.
        write: Gives the pieces of a file. Its second argument takes warnings. None if read-only.
        embed: In place of `write`, for a file that carries a .tflite model, as source code does:
            gives its pieces from that model's bytes and the output's path.
        runtime: For a front end: what runs the file itself, so that `--check` reaches back to it.
    """

    suffix: str
    target: str
    recognises: Callable[[bytes], bool] | None = None
    folder_with: str = ""
    read: Callable[[mmap.mmap | bytes], Module] | None = None
    translate: Callable[[Path, Context], Module] | None = None
    write: Callable[[Module, Warn], Pieces] | None = None
    embed: Callable[[bytes, Path], Pieces] | None = None
    runtime: type[Runtime] | None = None
    _plugin: str = ""

    @property
    def can_write(self) -> bool:
        """Whether it has `write` or `embed`."""
        return bool(self.write or self.embed)


def blaming(given: FileFormat, plugin: str, owner: object) -> FileFormat:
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

    def streaming(function: Callable[..., Pieces]) -> Callable[..., Pieces]:
        def pieces(*arguments: Any) -> Pieces:
            with blame():
                yield from function(*arguments)

        return pieces

    guards: Any = dict.fromkeys(["recognises", "read", "translate"], blame())
    guards |= dict.fromkeys(["write", "embed"], streaming)
    guarded = {name: guard(own) for name, guard in guards.items() if (own := getattr(given, name))}
    return replace(given, **guarded, _plugin=plugin)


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


def model_pieces(
    module: Module, path: StrPath, found: FileFormat, warn: Warn
) -> tuple[Pieces, int | None]:
    """The pieces of the file that `path` is to hold, and the size of a model that they embed."""
    if found.embed:
        model = to_bytes(module, ".tflite", warn=warn)
        return found.embed(model, Path(path)), len(model)
    assert found.write is not None
    return found.write(module, warn), None


def to_bytes(module: Module, format: str | None = None, *, warn: Warn = lambda _: None) -> bytes:
    """The file that `save` would write, for a runtime that takes a model from memory."""
    found = choose_format(format or "", module.format, BUILTIN_FORMATS)
    assert found.write is not None
    return b"".join(map(bytes, found.write(module, warn)))


def choose_format(path: StrPath, fallback: str, formats: Iterable[FileFormat]) -> FileFormat:
    """The format that writes files of that name; else the one with the suffix `fallback`."""
    endings = os.fspath(path).lower(), fallback, ".circle"
    return next(
        found
        for ending in filter(None, endings)
        for found in formats
        if found.can_write and ending.endswith(found.suffix)
    )


@contextlib.contextmanager
def _located(name: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        if not name:
            raise
        raise ModelError(f"{name}: {error.lines[0]}", *error.lines[1:]) from error


def _pickled(module: Module) -> tuple[Any, ...]:
    """The ring of nodes is deeper than pickle can recurse; a file is flat."""
    kinds = {type(node) for graph in module.graphs for node in graph}
    circle_only = any((kind.code or 0) < 0 for kind in kinds)
    declared = [kind for kind in kinds if issubclass(kind, DeclaredCustom)]
    return _unpickled, (to_bytes(module, ".circle" if circle_only else None), declared)


copyreg.pickle(Module, _pickled)


def _unpickled(raw: bytes, declared: list[type[DeclaredCustom]]) -> Module:
    module = open_model(raw, BUILTIN_FORMATS)[1](None)
    recognise_custom_operators(module, declared)
    return module


def _mapped(path: StrPath, formats: Iterable[FileFormat], detached: bool) -> mmap.mmap | bytes:
    try:
        with _open_copy(path) if detached and os.path.isfile(path) else open(path, "rb") as file:
            try:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            except (ValueError, OSError):  # empty, or a pipe or a device that may never end
                head = file.read(64)
                return (
                    head + file.read()
                    if any(each.recognises and each.recognises(head) for each in formats)
                    else head
                )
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
