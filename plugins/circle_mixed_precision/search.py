"""Finds the cheapest choice that reaches an SQNR. Estimates give the order, and trials decide."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from circle_core import CircleError
from circle_report.api import Comparison, Reference, harm_of

from .choices import Choice, Chooser, wider_schemes
from .moves import Move, Planner, choice_of
from .settings import Settings

_FEW_SAMPLES = 8
_SECOND_THOUGHTS = 6
"""So many of the dearest moves are tried for whether later ones have made them needless."""


class Search:
    def __init__(self, chooser: Chooser, budget: float) -> None:
        self.chooser, self.budget = chooser, budget
        self.context = chooser.context
        self.reference = Reference(self.context, chooser.module)
        self._scores: dict[frozenset[object], Comparison] = {}

    def cheapest(self) -> Choice:
        if (count := len(self.reference.samples)) < _FEW_SAMPLES:
            self.context.warn(f"other samples may well fall short of an SQNR that {count} reach")
        if self._suffices([]):
            return {}
        planner = self._planner()
        moves = planner.ordered_moves()
        if not self._suffices(moves):
            raise self._out_of_reach(moves)
        count = bisect.bisect(range(len(moves)), False, 1, key=lambda n: self._suffices(moves[:n]))
        moves = moves[:count]
        dearest = sorted(moves[:-1], key=planner.price, reverse=True)[:_SECOND_THOUGHTS]
        for doubted in self.context.progress(dearest, "trying with less"):
            if self._suffices(others := [move for move in moves if move != doubted]):
                moves = others
        return choice_of(moves)

    def score(self, moves: Sequence[Move]) -> Comparison:
        choice = choice_of(moves)
        key = frozenset(choice.items())
        if key not in self._scores:
            self._scores[key] = self.reference.compare(self.chooser.quantized(choice))
        return self._scores[key]

    def _suffices(self, moves: Sequence[Move]) -> bool:
        return self.score(moves).assured_sqnr >= self.budget

    def _planner(self) -> Planner:
        last_resort = [] if self.context.settings(Settings).integer_only else [None]
        ladder = [*wider_schemes(self.chooser.recipe), *last_resort]
        return Planner(self.chooser, harm_of(self.reference, self.chooser.quantized({})), ladder)

    def _out_of_reach(self, moves: Sequence[Move]) -> CircleError:
        options, best = self.context.options, self.score(moves)
        name, sqnr = min(best.by_part, key=lambda part: part[1])
        limits = [
            f"--{option.replace('_', '-')}"
            for option in ("integer_only", "layers", "input_type", "output_type")
            if options[option]
        ]
        return CircleError(
            f"{self.budget:g} dB cannot be reached: with all widened that may be, {name!r} has "
            f"{sqnr:.1f} dB, of which {best.assured_sqnr:.1f} can be promised for other samples"
            + (f"; ask for less, or loosen {' or '.join(limits)}" if limits else "")
        )
