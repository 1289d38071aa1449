"""Where a constant's bytes are: in memory, in a mapped file, or not computed yet."""

from __future__ import annotations

import contextlib
import mmap
import threading
from collections.abc import Callable, Iterator

import numpy as np

from .types import Array

LARGE = 1 << 16
"""From this many bytes on, it pays to defer a computation or to hand pages back."""
_PIECE = 1 << 23
"""Writing holds only so many bytes of a mapped constant in memory at a time."""


class Storage:
    """Bytes that never change, so that any number of constants may share them."""

    __slots__ = ("size",)
    size: int

    def read(self) -> Array:
        """All of them, as a flat uint8 array."""
        raise NotImplementedError

    def release(self) -> None:
        """Says that they won't be read again soon."""

    def stream(self) -> Iterator[memoryview]:
        """All of them, in pieces that leave memory once they have been used."""
        raw = self.read()
        for start in range(0, self.size, _PIECE):
            piece = raw[start : start + _PIECE]
            if piece.size >= LARGE:
                piece[:: mmap.PAGESIZE].max()  # a write that has to fault pages in is half as fast
            try:
                yield piece.data
            finally:
                self.release()

    def sample(self) -> bytes:
        """All of them if they are few, else the first few."""
        raw = self.read()
        sample = (raw if self.size < LARGE else raw[:256]).tobytes()
        self.release()
        return sample


class InMemory(Storage):
    __slots__ = ("_raw",)

    def __init__(self, raw: Array | bytes) -> None:
        self._raw = np.frombuffer(raw, np.uint8) if isinstance(raw, bytes) else raw
        self.size = self._raw.size

    def read(self) -> Array:
        return self._raw


class Mapped(Storage):
    __slots__ = ("offset", "source", "tensors")

    def __init__(self, source: mmap.mmap | bytes, offset: int, size: int) -> None:
        self.source, self.offset, self.size = source, offset, size
        self.tensors = 0  # how many of the file's refer to it

    def read(self) -> Array:
        return np.frombuffer(self.source, np.uint8, self.size, self.offset)

    def release(self) -> None:
        if self.size >= LARGE and hasattr(self.source, "madvise"):
            slack = self.offset % mmap.PAGESIZE
            self.source.madvise(mmap.MADV_DONTNEED, self.offset - slack, self.size + slack)


class Deferred(Storage):
    """Computed anew at each read, so that changed weights need never be in memory together.

    Attributes:
        origin: The bytes at the start of its chain of computations.
        depth: The length of that chain.
    """

    __slots__ = ("depth", "origin", "read")

    def __init__(self, size: int, compute: Callable[[], Array], source: Storage) -> None:
        self.size = size
        self.origin: Storage = source.origin if isinstance(source, Deferred) else source
        self.depth: int = source.depth + 1 if isinstance(source, Deferred) else 1
        self.read = compute  # type: ignore[method-assign]


class Prefetched(Storage):
    """Reads another storage in a thread, starting now. numpy lets that run on a second core."""

    __slots__ = ("_raw", "_source", "_thread")

    def __init__(self, source: Storage) -> None:
        self.size, self._source = source.size, source
        self._raw: Array | None = None
        self._thread = threading.Thread(target=self._fetch)
        self._thread.start()

    def read(self) -> Array:
        self._thread.join()
        return self._source.read() if self._raw is None else self._raw

    def _fetch(self) -> None:
        with contextlib.suppress(Exception):  # `read` then meets it again, in the caller's thread
            self._raw = self._source.read()
