"""The judge of a front end: the source file on its own runtime, against what was made of it."""

from __future__ import annotations

from pathlib import Path

from circle_core import CircleError

from ..runtimes import RuntimeFailure, RuntimeProcess
from .comparison import Incomparable, first_difference
from .findings import Losses
from .history import History
from .runners import Entry, OnInterpreter, OnRuntime
from .samples import Trial


class SourceJudge:
    """Takes the last lossless version, since passes may have to finish a translation.

    Attributes:
        gap: Why it could not judge, if so.
        losses: Those of a source that is quantized. Two runtimes never round quite alike.
    """

    def __init__(self, history: History, entry: Entry, process: RuntimeProcess, path: Path) -> None:
        self._history, self._name, self.title = history, path.name, process.runtime.title
        self._source = OnRuntime(process, path, history.original, entry)
        self._translation = OnInterpreter(history.context, history.lossless, entry)
        self.losses = Losses()
        self.gap = ""

    def judge(self, trial: Trial) -> None:
        if self.gap:
            return
        try:
            self._compare(trial.limited_to(self._source.graph))
        except (Incomparable, RuntimeFailure) as reason:
            self.gap = f"the result against {self._name} on {self.title}, as {reason}"

    def _compare(self, trial: Trial) -> None:
        history, source, translation = self._history, self._source, self._translation
        if translation.cut:
            raise Incomparable(f"our interpreter has no kernel for {translation.cut[0].kind}")
        trial.begin(source, translation)
        expected = source.run(trial.sample)
        found = history.outcomes(
            source.graph, trial.sample, expected, history.lossless, translation
        )
        if history.original.is_quantized:
            self.losses.add(found)
        elif difference := first_difference(found):
            raise CircleError(
                f"check failed: the translation differs from {self._name} on {self.title}: "
                f"{difference}",
                "nothing was written",
            )
