"""The constants of a file that is being written: which are equal, and how they flow out."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import islice

import numpy as np

from .._ir.storage import Deferred, InMemory, Prefetched, Storage

_AHEAD, _AHEAD_BYTES = 2, 1 << 24
"""How many constants are computed at once, and up to what size, lest memory add up."""
_MAX_COMPARED = 8
"""A block is compared with so many that begin alike, or a thousand of them would cost a million reads."""


def stream(pieces: list[bytes | Storage]) -> Iterator[bytes | memoryview]:
    """While one piece is written, the next deferred ones are computed."""
    upcoming = (each for each in pieces if isinstance(each, Deferred) and each.size <= _AHEAD_BYTES)
    ahead: dict[Storage, Storage] = {each: Prefetched(each) for each in islice(upcoming, _AHEAD)}
    for piece in pieces:
        if isinstance(piece, bytes):
            yield piece
        elif piece in ahead:
            computed = InMemory(ahead.pop(piece).read())
            ahead |= {each: Prefetched(each) for each in islice(upcoming, 1)}
            yield from computed.stream()
        else:
            yield from piece.stream()


class Buffers:
    """Numbers the blocks of data, giving equal ones the same number.

    Args:
        numbered: Those that have their numbers already.
        expected: Those that are to come.
    """

    def __init__(self, numbered: Sequence[Storage | None], expected: Set[Storage | None]) -> None:
        self.blocks = list(numbered)
        self._derivations = Counter(
            (block.origin, block.size) for block in expected if isinstance(block, Deferred)
        )
        self._numbers = {block: number for number, block in enumerate(numbered) if block}
        self._alike: dict[tuple[int, bytes], list[Storage]] = {}

    def number(self, block: Storage | None) -> int:
        if block is None or not block.size:
            return 0
        if block not in self._numbers:
            self._numbers[block] = self._twin(block) or len(self.blocks)
            if self._numbers[block] == len(self.blocks):
                self.blocks.append(block)
        return self._numbers[block]

    def _twin(self, block: Storage) -> int | None:
        """Large blocks are told apart by a sample, so that they needn't be read."""
        # A deferred one must be computed for that, so only if its origin has given others like it.
        if isinstance(block, Deferred) and self._derivations[block.origin, block.size] == 1:
            return None
        sample = block.sample()
        alike = self._alike.setdefault((block.size, sample), [])
        for other in alike[-_MAX_COMPARED:]:
            if len(sample) == block.size or _are_equal(block, other):
                return self._numbers[other]
        alike.append(block)
        return None


def _are_equal(first: Storage, second: Storage) -> bool:
    pairs = zip(first.stream(), second.stream(), strict=True)
    return all(np.array_equal(np.asarray(one), np.asarray(other)) for one, other in pairs)
