"""The judge that is always there: the versions of the model, compared on our interpreter."""

from __future__ import annotations

import numpy as np

from circle_core import CircleError

from .comparison import Incomparable, Outcome, first_difference
from .findings import Losses
from .history import History
from .runners import Entry, OnInterpreter, Version
from .samples import Trial


class InterpreterJudge:
    """Up to the first lossy change the results must stay. What follows is measured.

    Attributes:
        gaps: What it cannot check for want of kernels, which a runtime may have.
        only_nan: The outputs that have been NaN throughout, and so prove nothing.
    """

    def __init__(self, history: History, entry: Entry) -> None:
        self._history, self._entry = history, entry
        self.original = self._runner(history.original)
        self.losses = Losses()
        self.gaps: dict[str, None] = {}
        self.only_nan = dict.fromkeys(self.original.graph.outputs)
        self.has_judged = False
        if kinds := ", ".join(sorted({node.kind for node in self.original.cut})):
            self.gaps[f"{kinds}, for want of a kernel"] = None
        try:
            self._lossless = self._runner(history.lossless)
            self._lossy = (
                self._runner(history.final, like_target=True) if history.is_lossy else None
            )
        except CircleError as fault:
            raise history.blame_any(self._entry_fault, "breaks the model", str(fault)) from fault

    def judge(self, trial: Trial) -> None:
        trial.begin(self._lossless, self._lossy)
        for output, array in zip(self.original.graph.outputs, trial.expected, strict=True):
            if not (array.dtype.kind == "f" and array.size and np.isnan(array).all()):
                self.only_nan.pop(output, None)
        try:
            if difference := self._difference(self._history.lossless, self._lossless, trial):
                raise self._history.blame(
                    lambda version: self._fault(version, trial), "changes the results", difference
                )
            self.has_judged = True
        except Incomparable as reason:
            self.gaps[f"the results{self._entry.qualifier}, as {reason}"] = None
        if self._lossy:
            self._measure(self._lossy, trial)

    def _runner(self, version: Version, *, like_target: bool = False) -> OnInterpreter:
        return OnInterpreter(self._history.context, version, self._entry, like_target=like_target)

    def _outcomes(self, version: Version, runner: OnInterpreter, trial: Trial) -> list[Outcome]:
        original = self.original
        if [node.kind for node in original.cut] != [node.kind for node in runner.cut]:
            lacking = ", ".join(sorted({node.kind for node in (*original.cut, *runner.cut)}))
            raise Incomparable(f"the passes changed operators that have no kernel: {lacking}")
        return self._history.outcomes(original.graph, trial.sample, trial.expected, version, runner)

    def _difference(self, version: Version, runner: OnInterpreter, trial: Trial) -> str | None:
        try:
            return first_difference(self._outcomes(version, runner, trial))
        except CircleError as fault:
            return f"the model no longer runs as before: {fault}"

    def _entry_fault(self, version: Version) -> str | None:
        try:
            version.graph(self._entry)
        except CircleError as fault:
            return str(fault)
        return None

    def _fault(self, version: Version, trial: Trial) -> str | None:
        runner = self._runner(version)
        for sample in trial.earlier:
            self._difference(version, runner, trial._replace(sample=sample))
        return self._difference(version, runner, trial)

    def _measure(self, lossy: OnInterpreter, trial: Trial) -> None:
        try:
            made_up = self.original.graph.inputs[self.original.own_inputs :]
            found = self._outcomes(self._history.final, lossy, trial)
            self.losses.add(each for each in found if each.output not in made_up)
        except Incomparable as reason:
            self.gaps[f"the loss, as {reason}"] = None
        except CircleError as fault:
            raise CircleError(f"check failed: the lossy passes broke the model: {fault}") from fault
