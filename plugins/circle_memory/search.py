"""Which runs of operators to compute in stripes, and in how many.

More stripes shrink the arena's head, but each adds operators, which lengthen its tail. Dynamic
programming over the order of the operators finds every tiling that no other beats in both.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from circle_core import Declined, Graph, Node, Target, Value

from .arena import TENSOR_BYTES, Arena, owner
from .kernels import fixed_bytes, persistent_bytes
from .lifetimes import Span, load_profile
from .rows import height, reach_of
from .stripes import Piece, Schedule

_LONGEST_RUN = 16
"""Five inverted residual blocks. The rows that are kept for longer runs outweigh what they save."""
_COUNTS = 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24, 28, 32
"""The numbers of stripes to try. They thin out, as one more among many changes little."""
_FEW_STRIPES = 4
"""With no more than these, the copies often cost more than the stripes save."""


class Run(NamedTuple):
    """The graph's nodes from `start` up to `stop`, in so many stripes."""

    start: int
    stop: int
    stripes: int

    def schedule(self, nodes: list[Node], target: Target) -> Schedule:
        chosen = nodes[self.start : self.stop]
        reaches = {node: reach for node in chosen if (reach := reach_of(node))}
        return Schedule(reaches, self.stripes, target)


class Tiling(NamedTuple):
    """Some runs, with the least head that they can have and the least that they add to the tail."""

    head: int
    added: int
    runs: tuple[Run, ...] = ()

    def then(self, other: Tiling) -> Tiling:
        return Tiling(max(self.head, other.head), self.added + other.added, self.runs + other.runs)


def tilings(graph: Graph, arena: Arena, target: Target) -> list[Tiling]:
    """The worthwhile ones, from that which adds least to that with the smallest head."""
    return _Search(graph, arena, target).tilings()


def _unbeaten(candidates: Iterable[Tiling]) -> list[Tiling]:
    kept: list[Tiling] = []
    for each in sorted(candidates, key=lambda tiling: (tiling.added, tiling.head)):
        if not kept or each.head < kept[-1].head:
            kept.append(each)
    return kept


class _Search:
    def __init__(self, graph: Graph, arena: Arena, target: Target) -> None:
        self._nodes, self._blocks, self._target = graph.nodes, arena.shared_blocks, target
        self._spans = [arena.lifetimes.nodes[node] for node in self._nodes]
        self._reaches = list(map(reach_of, self._nodes))
        self._kept = {node: persistent_bytes(node) + TENSOR_BYTES for node in self._nodes}
        profile = load_profile([*arena.loads, *((span, 0) for span in self._spans)])
        self._loads = [max(profile[first : last + 1]) for first, last in self._spans]
        pairs = zip(self._loads, self._reaches, strict=True)
        self._floor = max((load for load, reach in pairs if not reach), default=0)

    def tilings(self) -> list[Tiling]:
        ahead_of = [[Tiling(self._floor, 0)]]  # each node
        for stop, load in enumerate(self._loads, 1):
            found = [each.then(Tiling(load, 0)) for each in ahead_of[-1]]
            for start in reversed(range(max(0, stop - _LONGEST_RUN), stop)):
                if not self._reaches[start]:
                    break
                for last in self._ways(start, stop):
                    found += [each.then(last) for each in ahead_of[start]]
            ahead_of.append(_unbeaten(found))
        return ahead_of[-1]

    def _ways(self, start: int, stop: int) -> Iterator[Tiling]:
        """Ever more stripes, for as long as they make the run need less."""
        span = self._spans[start].joined(self._spans[stop - 1])
        passing, entering, leaving = self._around(span)
        least = max(self._loads[start:stop])
        # Stripes of the results and the joined whole are alive together.
        floor = max(self._floor, passing + max(sum(entering.values()), 2 * leaving))
        for count in _COUNTS:
            if least <= floor or count > height(self._nodes[stop - 1].result):
                return
            run = Run(start, stop, count)
            with contextlib.suppress(Declined):
                schedule = run.schedule(self._nodes, self._target)
                head, added = passing + _peak(schedule, entering), self._added(schedule)
                if head < least:
                    yield Tiling(least := head, added, (run,))
                elif count > _FEW_STRIPES:
                    return

    def _around(self, span: Span) -> tuple[int, dict[Value, int], int]:
        """The bytes that outlive a run, the blocks that end in it, and the bytes that it leaves."""
        passing, entering, leaving = 0, {}, 0
        for value, ((first, last), size) in self._blocks.items():
            goes_on = last > span.last or value.is_output
            if first < span.first <= last:
                if goes_on:
                    passing += size
                else:
                    entering[value] = size
            elif span.first <= first <= span.last and goes_on:
                leaving += size
        return passing, entering, leaving

    def _added(self, schedule: Schedule) -> int:
        def kept(piece: Piece) -> int:
            if isinstance(piece.maker, type):
                return fixed_bytes(piece.maker) + TENSOR_BYTES
            return self._kept[piece.maker] if piece.maker else 0

        return sum(map(kept, schedule.pieces)) - sum(self._kept[node] for node in schedule.reaches)


def _peak(schedule: Schedule, entering: dict[Value, int]) -> int:
    """The most bytes that a run holds at once, of its own pieces and of the blocks that end in it."""
    pieces = schedule.pieces
    last_use: dict[Piece | Value, int] = {}
    for now, piece in enumerate(pieces):
        last_use[piece] = now
        for source in piece.sources:
            last_use[source if source.maker else owner(source.image)] = now
    last_use |= dict.fromkeys(schedule.results.values(), len(pieces))
    loads = [(Span(now, last_use[piece]), piece.size) for now, piece in enumerate(pieces)]
    loads += [(Span(0, last_use.get(value, len(pieces))), size) for value, size in entering.items()]
    return max(load_profile(loads))
