"""What a check has found short of a failure, and how that is told."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from typing import Any

from circle_core import CircleError, Context, Value

from ..fidelity import Fidelity
from .comparison import Outcome

INTERPRETER = "our interpreter"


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


class Findings:
    """Of all entry points together.

    Attributes:
        gaps: What could not be checked.
        judges: What ran the result.
        remarks: Further lines of the summary.
        losses: For each output, its judge, its loss there, and that in our simulation.
    """

    def __init__(self) -> None:
        self.samples = {"given": 0, "generated": 0}
        self.without_data: list[str] = []
        self.gaps: dict[str, None] = {}
        self.judges: dict[str, None] = {}
        self.remarks: dict[str, None] = {}
        self.losses: list[tuple[Value, str, Fidelity, Fidelity | None]] = []

    def add_losses(
        self, losses: Losses, judge: str, simulated: Mapping[str, Fidelity] | None = None
    ) -> None:
        for output, fidelity in losses.items():
            self.losses.append((output, judge, fidelity, (simulated or {}).get(output.name)))

    def tell(self, context: Context, *, is_lossy: bool) -> None:
        if self.gaps:
            context.warn(f"could not check {'; '.join(self.gaps)}")
        lines = [self._verdict(is_lossy), *self.remarks]
        if self.samples["given"] and self.without_data:
            lines.append(f"no data, so generated samples, for {', '.join(self.without_data)}")
        for output, judge, fidelity, _ in self.losses:
            figures = {"SQNR": f"{fidelity.sqnr:.1f} dB", **fidelity.figures()}
            listed = ", ".join(f"{label} {text}" for label, text in figures.items())
            lines.append(f"{output.name}: {listed} on {judge}")
        for line in lines:
            context.note(f"check      {line}")
        context.report.facts["check"] = {
            "complete": not self.gaps,
            "unchecked": list(self.gaps),
            "judges": list(self.judges),
            "samples": sum(self.samples.values()),
            "source": "given" if self.samples["given"] else "generated",
            "lossy_outputs": [_loss_facts(*each) for each in self.losses],
        }

    def _verdict(self, is_lossy: bool) -> str:
        total = sum(self.samples.values())
        if not total or not self.judges:
            return "incomplete: nothing compared"
        counts = " and ".join(f"{count:,} {kind}" for kind, count in self.samples.items() if count)
        basis = f"on {counts} sample{'s' * (total != 1)}, judged by {' and '.join(self.judges)}"
        if self.gaps:
            return f"incomplete: no difference in the rest {basis}"
        return f"same results {'up to the first lossy pass ' * is_lossy}{basis}"


def _loss_facts(
    output: Value, judge: str, fidelity: Fidelity, simulated: Fidelity | None
) -> dict[str, Any]:
    return {
        "name": output.name,
        "judge": judge,
        "sqnr": _decibels(fidelity),
        "simulated_sqnr": simulated and _decibels(simulated),
        "cosine": fidelity.cosine,
        "kl_divergence": fidelity.kl_divergence,
        "top1_agreement": fidelity.top1_agreement,
    }


def _decibels(fidelity: Fidelity) -> float | str:
    """JSON has no infinity, so such a ratio is given as text."""
    return round(fidelity.sqnr, 2) if math.isfinite(fidelity.sqnr) else str(fidelity.sqnr)
