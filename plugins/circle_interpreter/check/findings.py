"""What a check has found short of a failure, and how that is told."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from circle_core import CircleError, Context, Value

from ..fidelity import Fidelity
from .comparison import Outcome

INTERPRETER = "our interpreter"
_MOST_LINES = 8
"""For the outputs, so that the summary still fits a screen."""


class Losses(dict[Value, Fidelity]):
    """For each output of the original, how close another version has come to it."""

    def add(self, outcomes: Iterable[Outcome]) -> None:
        for output, expected, actual in outcomes:
            if expected.shape != actual.shape:
                raise CircleError(f"the shape of {output.name!r} has changed")
            if expected.dtype.kind in "biuf":
                if output not in self:
                    self[output] = Fidelity.of(output)
                self[output].add(expected, actual)


class _Loss(NamedTuple):
    signature: str
    output: Value
    judge: str
    fidelity: Fidelity
    simulated: Fidelity | None

    def __str__(self) -> str:
        name = f"{self.output.name} of {self.signature}" if self.signature else self.output.name
        figures = {"SQNR": f"{self.fidelity.sqnr:.1f} dB", **self.fidelity.figures()}
        listed = ", ".join(f"{label} {text}" for label, text in figures.items())
        return f"{name}: {listed} on {self.judge}"

    def as_dict(self) -> dict[str, Any]:
        return {
            "name": self.output.name,
            "signature": self.signature or None,
            "judge": self.judge,
            "sqnr": _decibels(self.fidelity),
            "simulated_sqnr": self.simulated and _decibels(self.simulated),
            "cosine": self.fidelity.cosine,
            "kl_divergence": self.fidelity.kl_divergence,
            "top1_agreement": self.fidelity.top1_agreement,
        }


class Findings:
    """Of all entry points together.

    Attributes:
        gaps: What could not be checked.
        judges: What ran the result.
        only_measures: The one of those that has seen nothing but a lossy result, if any.
        remarks: Further lines of the summary.
    """

    def __init__(self) -> None:
        self.samples = {"given": 0, "generated": 0}
        self.without_data: list[str] = []
        self.gaps: dict[str, None] = {}
        self.judges: dict[str, None] = {}
        self.only_measures = ""
        self.remarks: dict[str, None] = {}
        self.losses: list[_Loss] = []

    def add_losses(
        self, signature: str, losses: Losses, judge: str, simulated: Mapping[str, Fidelity]
    ) -> None:
        for output, fidelity in losses.items():
            self.losses.append(
                _Loss(signature, output, judge, fidelity, simulated.get(output.name))
            )

    def tell(self, context: Context, *, is_lossy: bool) -> None:
        if self.gaps:
            context.warn(f"could not check {'; '.join(self.gaps)}")
        lines = [self._verdict(is_lossy), *self.remarks]
        if self.samples["given"] and self.without_data:
            lines.append(f"no data, so generated samples, for {', '.join(self.without_data)}")
        # The summary of a model with many outputs, such as caches, gives the worst.
        worst = sorted(self.losses, key=lambda loss: loss.fidelity.sqnr)[:_MOST_LINES]
        lines += [str(loss) for loss in self.losses if loss in worst]
        if others := len(self.losses) - len(worst):
            lines.append(f"and {others:,} better outputs, which --json lists")
        for line in lines:
            context.note(f"check      {line}")
        context.report.facts["check"] = {
            "complete": not self.gaps,
            "unchecked": list(self.gaps),
            "judges": list(self.judges),
            "samples": sum(self.samples.values()),
            "source": "given" if self.samples["given"] else "generated",
            "lossy_outputs": [loss.as_dict() for loss in self.losses],
        }

    def _verdict(self, is_lossy: bool) -> str:
        total = sum(self.samples.values())
        if not total or not self.judges:
            return "incomplete: nothing compared"
        counts = " and ".join(f"{count:,} {kind}" for kind, count in self.samples.items() if count)
        basis = f"on {counts} sample{'s' * (total != 1)}"
        if strict := [judge for judge in self.judges if judge != self.only_measures]:
            basis += f", judged by {' and '.join(strict)}"
        if self.only_measures:
            basis += f"; the result ran on {self.only_measures}"
        if self.gaps:
            return f"incomplete: no difference in the rest {basis}"
        return f"same results {'up to the first lossy pass ' * is_lossy}{basis}"


def _decibels(fidelity: Fidelity) -> float | str:
    """JSON has no infinity, so such a ratio is given as text."""
    return round(fidelity.sqnr, 2) if math.isfinite(fidelity.sqnr) else str(fidelity.sqnr)
