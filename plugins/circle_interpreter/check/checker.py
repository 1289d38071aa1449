"""Follows a run, judges its result, and finds the pass that went wrong."""

from __future__ import annotations

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from circle_core import CircleError, Context, Module, Step, Value

from ..fidelity import Fidelity
from .comparison import Incomparable, Outcome, outcomes
from .runnable import Runnable, entry_points
from .samples import Trial, generated_trials, given_trials


class Checker:
    """Up to the first lossy change the results must stay. What follows is measured."""

    original: Module
    lossless: Module
    """The last version that should still give the original's results."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.passes = {kind.name: kind for kind in context.passes}
        self.lossless_changes = 0
        self.samples = 0
        self.source = "generated"
        self.gaps: dict[str, None] = {}
        """What could not be checked."""
        self.fidelities: defaultdict[Value, Fidelity] = defaultdict(Fidelity)

    @property
    def is_lossy(self) -> bool:
        return any(self.passes[name].lossy for name in self.context.report.changes)

    def before_run(self, module: Module) -> None:
        self.original = module.copy()

    def before_step(self, step: Step, module: Module) -> None:
        if any(each.kind.lossy for each in step.passes):
            self._keep_if_lossless(module)

    def after_run(self, module: Module) -> None:
        """Raises a `CircleError` if a lossless pass has changed the results."""
        self._keep_if_lossless(module)
        self._add_lossless_start_of_group()
        for entry in entry_points(self.original):
            try:
                self._check(entry, module)
            except Incomparable as reason:
                self.gaps[f"the results{f' of {entry}' if entry else ''}, as {reason}"] = None
        self._report()

    def _keep_if_lossless(self, module: Module) -> None:
        if not self.is_lossy:
            self.lossless, self.lossless_changes = module.copy(), len(self.context.report.changes)

    def _add_lossless_start_of_group(self) -> None:
        """No hook sees a group between its lossless changes and its first lossy one."""
        names = self.context.report.changes
        changes = len(list(takewhile(lambda name: not self.passes[name].lossy, names)))
        if changes > self.lossless_changes:
            self.lossless, self.lossless_changes = self._replayed(changes), changes

    def _replayed(self, changes: int) -> Module:
        module = self.original.copy()
        self.context.replay(module, changes)
        return module

    def _check(self, entry: str, final: Module) -> None:
        original = Runnable(self.context, self.original, entry)
        lossless = Runnable(self.context, self.lossless, entry)
        lossy = Runnable(self.context, final, entry, like_target=True) if self.is_lossy else None
        if kinds := ", ".join(sorted({node.kind for node in original.cut})):
            self.gaps[f"{kinds}, for want of a kernel"] = None
        only_nan = dict.fromkeys(original.graph.outputs)
        for trial in self.context.progress(self._trials(original, entry), "checking"):
            if difference := self._difference(original, lossless, trial, self.lossless_changes):
                raise self._blame(original, entry, trial, difference)
            self.samples += 1
            if lossy:
                self._measure(original, lossy, trial)
            for output, array in zip(original.graph.outputs, trial[1], strict=True):
                if not (array.dtype.kind == "f" and array.size and np.isnan(array).all()):
                    only_nan.pop(output, None)
        for output in only_nan:
            self.gaps[f"{output.name!r}, which is NaN for every sample"] = None

    def _trials(self, original: Runnable, entry: str) -> Iterator[Trial]:
        context = self.context
        data = context.registry.call(
            "circle_samples", context.plugins, context=context, module=self.original
        )
        is_given = False  # a stream that calibration has used up gives nothing
        for trial in given_trials(original, data) if data is not None and not entry else ():
            is_given, self.source = True, "given"
            yield trial
        if not is_given:
            yield from generated_trials(original, vary_sizes=not self._changes_interface(None))

    def _changes_interface(self, changes: int | None) -> bool:
        names = self.context.report.changes[:changes]
        return any(self.passes[name].changes_interface for name in names)

    def _outcomes(
        self, original: Runnable, changed: Runnable, trial: Trial, changes: int | None
    ) -> Iterable[Outcome]:
        return outcomes(original, changed, *trial, new_interface=self._changes_interface(changes))

    def _difference(
        self, original: Runnable, changed: Runnable, trial: Trial, changes: int
    ) -> str | None:
        try:
            differences = map(Outcome.difference, self._outcomes(original, changed, trial, changes))
            return next(filter(None, differences), None)
        except CircleError as fault:
            return f"the model no longer runs as before: {fault}"

    def _measure(self, original: Runnable, lossy: Runnable, trial: Trial) -> None:
        try:
            for output, expected, actual in self._outcomes(original, lossy, trial, None):
                if expected.shape != actual.shape:
                    raise CircleError(f"the shape of {output.name!r} has changed")
                if expected.dtype.kind in "biuf":
                    self.fidelities[output].add(expected, actual)
        except Incomparable as reason:
            self.gaps[f"the loss, as {reason}"] = None
        except CircleError as fault:
            raise CircleError(f"check failed: the lossy passes broke the model: {fault}") from fault

    def _blame(self, original: Runnable, entry: str, trial: Trial, difference: str) -> CircleError:
        """Replays ever fewer changes, to find the one after which the results are wrong."""
        differences: dict[int, str | None] = {}

        def is_wrong(changes: int) -> bool:
            changed = Runnable(self.context, self._replayed(changes), entry)
            try:
                differences[changes] = self._difference(original, changed, trial, changes)
            except Incomparable:
                return False
            return differences[changes] is not None

        changes = bisect.bisect_left(range(self.lossless_changes + 1), True, lo=1, key=is_wrong)
        if changes > self.lossless_changes:
            return CircleError(
                f"check failed: a pass changed the results, and didn't say so: {difference}"
            )
        culprit = self.context.report.changes[changes - 1]
        return CircleError(
            f"check failed: the pass {culprit} changes the results: {differences[changes]}",
            f"nothing was written; --skip {culprit} leaves the pass out",
        )

    def _report(self) -> None:
        context = self.context
        samples = f"{self.samples:,} {self.source} sample{'s' * (self.samples != 1)}"
        if self.gaps:
            context.warn(f"could not check {'; '.join(self.gaps)}")
            found = (
                f"no difference in the rest on {samples}" if self.samples else "nothing compared"
            )
            context.note(f"check      incomplete: {found}")
        elif not self.is_lossy:
            context.note(f"check      same results on {samples}")
        else:
            context.note(f"check      same results up to the first lossy pass on {samples}")
        for output, fidelity in self.fidelities.items():
            agreement = fidelity.top1_agreement
            top1 = "" if agreement is None else f", top-1 agreement {agreement:.1%}"
            context.note(f"check      {output.name}: SQNR {fidelity.sqnr:.1f} dB{top1}")
        context.report.facts["check"] = {
            "complete": not self.gaps,
            "unchecked": list(self.gaps),
            "samples": self.samples,
            "source": self.source,
            "lossy_outputs": [_facts(*pair) for pair in self.fidelities.items()],
        }


def _facts(output: Value, fidelity: Fidelity) -> dict[str, Any]:
    """JSON has no infinity, so such a ratio is given as text."""
    sqnr = round(fidelity.sqnr, 2) if math.isfinite(fidelity.sqnr) else str(fidelity.sqnr)
    return {"name": output.name, "sqnr": sqnr, "top1_agreement": fidelity.top1_agreement}
