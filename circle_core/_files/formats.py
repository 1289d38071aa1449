"""File formats, and the bytes of a module in one of them."""

from __future__ import annotations

import contextlib
import copyreg
import mmap
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._errors import CircleError, PluginError, describe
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


def _pickled(module: Module) -> tuple[Any, ...]:
    """The ring of nodes is deeper than pickle can recurse; a file is flat."""
    kinds = {type(node) for graph in module.graphs for node in graph}
    circle_only = any((kind.code or 0) < 0 for kind in kinds)
    declared = [kind for kind in kinds if issubclass(kind, DeclaredCustom)]
    return _unpickled, (to_bytes(module, ".circle" if circle_only else None), declared)


copyreg.pickle(Module, _pickled)


def _unpickled(raw: bytes, declared: list[type[DeclaredCustom]]) -> Module:
    found = next(each for each in BUILTIN_FORMATS if each.recognises and each.recognises(raw))
    assert found.read is not None
    module = found.read(raw)
    module.format = found.suffix
    recognise_custom_operators(module, declared)
    return module
