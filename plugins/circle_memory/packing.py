"""Places blocks in one arena, so that no two that are alive together overlap."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from .lifetimes import Span, load_profile

Offsets = dict[int, int]
"""By the index of the block."""

_ROUNDS = 40
"""How often each starting order is improved. Three times as many gained nothing on real models."""


class Block(NamedTuple):
    span: Span
    size: int

    @property
    def duration(self) -> int:
        return self.span.last - self.span.first + 1


_STARTING_ORDERS: Sequence[Callable[[Block], int]] = (
    lambda block: block.size,
    lambda block: block.size * block.duration,
    lambda block: block.duration,
)
"""In each, the greatest goes first."""


class Packing:
    """One problem: blocks, each of which rivals those that are alive when it is."""

    def __init__(self, blocks: Sequence[Block]) -> None:
        self.blocks = blocks
        self._rivals: list[list[int]] = [[] for _ in blocks]
        alive: list[int] = []
        for index in sorted(range(len(blocks)), key=lambda index: blocks[index].span):
            alive = [
                other for other in alive if blocks[other].span.last >= blocks[index].span.first
            ]
            self._rivals[index] += alive
            for other in alive:
                self._rivals[other].append(index)
            alive.append(index)

    def extent(self, offsets: Offsets) -> int:
        return max((start + self.blocks[index].size for index, start in offsets.items()), default=0)

    def first_fit(self, order: Iterable[int], fixed: Mapping[int, int] = {}) -> Offsets:
        """Puts each block in turn into the lowest gap that holds it."""
        offsets = dict(fixed)
        for index in order:
            taken = [(offsets[rival], rival) for rival in self._rivals[index] if rival in offsets]
            offset, size = 0, self.blocks[index].size
            for start, rival in sorted(taken):
                if start - offset >= size:
                    break
                offset = max(offset, start + self.blocks[rival].size)
            offsets[index] = offset
        return offsets

    def tightest(self) -> Offsets:
        """The best placement found, by squeaky wheel optimisation.

        The blocks that reach above the peak load, which no placement can beat, go first in the
        next round.
        """
        peak = max(load_profile(self.blocks))
        indices = range(len(self.blocks))
        best = self.first_fit(indices)
        for key in _STARTING_ORDERS:
            order = sorted(indices, key=lambda index: -key(self.blocks[index]))
            for _ in range(_ROUNDS):
                if self.extent(best) == peak:
                    return best
                offsets = self.first_fit(order)
                best = min(best, offsets, key=self.extent)
                order.sort(key=lambda index: offsets[index] + self.blocks[index].size <= peak)
        return best
