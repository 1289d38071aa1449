"""Finds the cheapest choice that reaches an SQNR. Estimates give the order, and trials decide."""

from __future__ import annotations

import bisect
import gc
import itertools
import math
from collections.abc import Sequence
from functools import cached_property

from circle_core import CircleError, Module
from circle_quantization.api import Scheme
from circle_report.api import Comparison, Reference, harm_of

from .choices import Choice, Chooser, wider_schemes
from .excess import with_ranges_exceeded
from .moves import Move, Planner, choice_of

_FEW_SAMPLES = 8
_CLOSE_ENOUGH = 1.0
"""Decibels above the budget that aren't worth another trial."""
_NEGLIGIBLE_PRICE = 0.05
"""Nor is this share of the time or the size: the estimates are no better than that."""
_TOLERANCE = 0.5
"""So much of the margin may go, rather than cost a second search."""
_GUESSES = 4
"""After so many trials, the estimates have proved poor guides, and bisection takes over."""
_SECOND_THOUGHTS = 3
"""So many of the dearest moves are tried for whether later ones have made them needless."""


def cheapest_choice(chooser: Chooser, budget: float) -> Choice:
    """One with which every signature that has data reaches the budget."""
    references = Reference(chooser.context, chooser.module).by_signature
    return choice_of(move for each in references for move in _Search(chooser, each, budget).run())


class _Search:
    def __init__(self, chooser: Chooser, reference: Reference, budget: float) -> None:
        self.chooser, self.reference, self.budget = chooser, reference, budget
        self.context = chooser.context
        self._calibrations = [with_ranges_exceeded(self.context, chooser.module)]
        """The float models, each with other ranges, on which a choice is tried."""
        self._scores: dict[tuple[Module, frozenset[object]], Comparison] = {}

    def run(self) -> list[Move]:
        if (count := len(self.reference.samples)) < _FEW_SAMPLES:
            self.context.warn(f"other samples may well fall short of an SQNR that {count} reach")
        moves = self._cheapest_moves()
        # The true ranges are wider, and so round more coarsely. That seldom matters.
        self._calibrations.append(self.chooser.module)
        if self._slack(moves) < -_TOLERANCE:
            moves = self._cheapest_moves()
        if self._slack(moves) < -_TOLERANCE:
            self._require_reached(self._score(moves, self.chooser.module))
            self.context.warn(
                f"inputs beyond the ranges of the samples may fall short of {self.budget:g} dB; "
                "calibrate on more"
            )
        return moves

    def _cheapest_moves(self) -> list[Move]:
        """All that there are, if they don't reach the budget."""
        if self._slack([]) >= 0:
            return []
        planner = self._planner
        moves = self._shortest_start(planner.ordered_moves())
        # Single moves each pay for their conversions, and none reaches into a loop or a branch.
        for everything in filter(None, (planner.move(None, rung) for rung in self._ladder)):
            to_beat = planner.price(moves) if self._slack(moves) >= 0 else math.inf
            if planner.price([everything]) < to_beat:
                rival = self._shortest_start(planner.ordered_moves([everything]))
                if to_beat == math.inf or (
                    self._slack(rival) >= 0 and planner.price(rival) < to_beat
                ):
                    moves = rival
        return self._without_needless(moves) if self._slack(moves) >= 0 else moves

    @cached_property
    def _ladder(self) -> list[Scheme | None]:
        wider = wider_schemes(self.chooser.recipe)
        if not self.chooser.recipe.selection.integer_only:
            return [*wider, None]
        has_activations = self.chooser.scheme.activations
        return [scheme for scheme in wider if scheme.activations or not has_activations]

    @cached_property
    def _planner(self) -> Planner:
        harm = harm_of(self.reference, self.chooser.quantized({}, self._calibrations[0]))
        return Planner(self.chooser, self.reference.graph, harm, self._ladder)

    def _score(self, moves: Sequence[Move], module: Module) -> Comparison:
        choice = choice_of(moves)
        key = module, frozenset(choice.items())
        if key not in self._scores:
            self._scores[key] = self.reference.compare(self.chooser.quantized(choice, module))
            # The trial is a cycle that holds weights, and the command seldom collects.
            gc.collect(0)
        return self._scores[key]

    def _slack(self, moves: Sequence[Move]) -> float:
        """By how many decibels the model is better than it has to be, on samples yet unseen."""
        slack = math.inf
        for module in self._calibrations:
            slack = min(slack, self._score(moves, module).assured_sqnr - self.budget)
            if slack < -_TOLERANCE:
                break
        return slack

    def _shortest_start(self, moves: list[Move]) -> list[Move]:
        """The fewest of the first moves that reach the budget, or about; all if none do."""
        planner = self._planner
        too_few, enough, tried = 0, len(moves), 0
        for trials in itertools.count():
            at_stake = planner.price(moves[:enough]) - planner.price(moves[: too_few + 1])
            is_close = tried == enough and self._slack(moves[:tried]) < _CLOSE_ENOUGH
            if too_few + 1 >= enough or is_close or (tried and abs(at_stake) < _NEGLIGIBLE_PRICE):
                break
            allowed = self._allowed_noise(moves[:tried])
            guess = bisect.bisect(
                range(len(moves)), False, key=lambda count: planner.noise(moves[:count]) <= allowed
            )
            guess = guess if trials < _GUESSES else (too_few + enough) // 2
            tried = min(max(guess, too_few + 1), enough - 1)
            too_few, enough = (
                (too_few, tried) if self._slack(moves[:tried]) >= 0 else (tried, enough)
            )
        return moves[:enough]

    def _allowed_noise(self, moves: Sequence[Move]) -> float:
        """The estimate at which the budget would just be met, going by a trial of these moves."""
        slack = self._slack(moves)
        return self._planner.noise(moves) * 10 ** (slack / 10) if slack < math.inf else math.inf

    def _without_needless(self, moves: list[Move]) -> list[Move]:
        planner = self._planner
        doubted: list[Move] = []
        for _ in self.context.progress(range(_SECOND_THOUGHTS), "trying with less"):
            allowed, price = self._allowed_noise(moves), planner.price(moves)
            shorter = {move: [each for each in moves if each is not move] for move in moves}
            savings = {
                move: price - planner.price(rest)
                for move, rest in shorter.items()
                if move not in doubted and planner.noise(rest) <= allowed
            }
            if max(savings.values(), default=0) < _NEGLIGIBLE_PRICE:
                break
            doubted.append(max(savings, key=savings.__getitem__))
            if self._slack(shorter[doubted[-1]]) >= 0:
                moves = shorter[doubted[-1]]
        return moves

    def _require_reached(self, best: Comparison) -> None:
        if best.assured_sqnr >= self.budget:
            return
        name = next(name for name, each in best.by_part if each is best.worst)
        selection = self.chooser.recipe.selection
        given = {
            "--integer-only": selection.integer_only,
            "--layers": selection.layers,
            "--input-type": selection.input_types,
            "--output-type": selection.output_types,
        }
        limits = [flag for flag in given if given[flag]]
        raise CircleError(
            f"{self.budget:g} dB cannot be reached: with all widened that may be, {name!r} has "
            f"{best.sqnr:.1f} dB, of which {best.assured_sqnr:.1f} can be promised for other samples"
            + (f"; ask for less, or loosen {' or '.join(limits)}" if limits else "")
        )
