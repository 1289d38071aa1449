"""The files of one run: no output lands on an input, and all outputs appear together."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .._errors import CircleError, UsageError
from .formats import FileFormat, Pieces
from .output import LARGE_FILE, Draft, StrPath, atomic_output, is_stream


class _Input(NamedTuple):
    path: str
    role: str
    version: tuple[int, ...] | None


class RunFiles:
    """What a run reads and writes. `Context.files` is one.

    Attributes:
        source: The model's path, if the run began with a file.
        source_format: That file's format.
        output_format: The format in which the result will be written, if it will be.
    """

    def __init__(self) -> None:
        self.source: Path | None = None
        self.source_format: FileFormat | None = None
        self.output_format: FileFormat | None = None
        self._inputs: dict[object, _Input] = {}
        self._outputs: dict[object, str] = {}
        self._drafts: dict[object, Draft] = {}
        self._reserved: dict[object, Draft] = {}
        self._streams: list[tuple[StrPath, bytes]] = []
        self._replaceable: set[object] = set()
        self._is_collecting = False
        self._is_rehearsal = False

    def add_input(self, path: StrPath, role: str) -> None:
        """Protects a file that the run reads: no output may replace it, and it may not change.

        A setting with `reads=True` needs no call. This is for files that such a file names.

        Args:
            role: What messages call it, such as "--data".
        """
        if os.path.isfile(path):
            identity = _identity(path)
            self._inputs.setdefault(identity, _Input(os.fspath(path), role, _version(path)))
            if identity in self._outputs and identity not in self._replaceable:
                raise _collision(self._outputs[identity], path, role)

    def write(self, path: StrPath, content: str | bytes) -> None:
        """Writes a file, which appears only if the whole run succeeds. Text becomes UTF-8.

        Where a setting names the file, give it `writes=True`, so that a bad name is refused
        before any work.
        """
        if self._is_rehearsal:
            return
        if _identity(path) not in self._outputs:
            self._add_output(path, "an output")
        raw = content.encode(errors="backslashreplace") if isinstance(content, str) else content
        if is_stream(path):
            self._streams.append((path, raw))
        else:
            self._draft(path, [raw])
        if not self._is_collecting:
            with self._all_or_nothing():
                pass

    def _for_rehearsal(self) -> RunFiles:
        """For passes that are only tried out, or replayed: what they write is dropped."""
        twin = RunFiles()
        twin.source, twin.source_format = self.source, self.source_format
        twin.output_format, twin._is_rehearsal = self.output_format, True
        return twin

    def _add_output(self, path: StrPath, role: str, *, may_replace: Iterable[StrPath] = ()) -> None:
        if os.path.isdir(path):
            raise CircleError(f"cannot write {os.fspath(path)} for {role}: it is a folder")
        if is_stream(path):
            return
        identity = _identity(path)
        if identity in self._outputs:
            raise UsageError(f"{self._outputs[identity]} and {role} both name {os.fspath(path)}")
        if identity in map(_identity, filter(None, may_replace)):
            self._replaceable.add(identity)
        elif identity in self._inputs:
            raise _collision(role, path, self._inputs[identity].role)
        self._outputs[identity] = role
        probe = Draft(path)  # only an attempt tells, given access lists and read-only mounts
        try:
            with probe.open():
                pass
        finally:
            probe.discard()

    def _reserve(self, path: StrPath, size: int) -> None:
        if size >= LARGE_FILE and (os.cpu_count() or 1) > 1 and not is_stream(path):
            self._reserved[_identity(path)] = draft = Draft(path)
            draft.reserve(size)

    def _draft(self, path: StrPath, pieces: Pieces) -> int:
        """Gives the size. A stream is written at once, so only the model comes here as one."""
        if is_stream(path):
            with atomic_output(path) as file:
                return sum(map(file.write, pieces))
        identity = _identity(path)
        if earlier := self._drafts.get(identity):
            earlier.discard()
        draft = self._drafts[identity] = self._reserved.pop(identity, Draft(path))
        with draft.open() as file:
            return sum(map(file.write, pieces))

    def _require_unchanged_inputs(self) -> None:
        for path, role, version in self._inputs.values():
            if _version(path) != version:
                raise CircleError(f"{path} ({role}) changed during the run, so nothing was written")

    @contextlib.contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Puts in place what the block has written, if it ends without an error."""
        self._is_collecting = True
        try:
            yield
            self._require_unchanged_inputs()
            for path, raw in self._streams:  # these can still fail, as a rename hardly does
                with atomic_output(path) as file:
                    file.write(raw)
            for draft in self._drafts.values():
                draft.put_in_place()
        finally:
            for draft in (*self._drafts.values(), *self._reserved.values()):
                draft.discard()
            self._drafts, self._reserved, self._streams = {}, {}, []
            self._is_collecting = False


def _collision(output_role: str, path: StrPath, input_role: str) -> UsageError:
    return UsageError(f"{output_role} would overwrite {os.fspath(path)}, which is {input_role}")


def _identity(path: StrPath) -> object:
    """Equal for all names of one file."""
    with contextlib.suppress(OSError):
        if (status := os.stat(path)).st_ino:
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def _version(path: StrPath) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
