"""The judge that counts: the bytes that will be written, on the target's real runtime."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from circle_core import Array, CircleError, ModelError

from ..fidelity import Fidelity, sqnr
from ..runtimes import RuntimeFailure, RuntimeProcess
from .comparison import Incomparable, Outcome, first_difference
from .divergence import HARMLESS_SQNR, first_divergence
from .findings import Losses
from .history import History
from .runners import Entry, OnRuntime, Version
from .samples import Trial

_WIDE_GAP = 6
"""In decibels: twice the error, or one bit less."""


class Device:
    """The runtime's process, and the files that it loads."""

    def __init__(self, history: History, process: RuntimeProcess) -> None:
        self.process, self.title = process, process.runtime.title
        files = history.context.files
        written = files.output_format or files.source_format
        self._suffix = written.suffix if written else history.original.module.format
        self._paths: dict[Version, Path] = {}
        source, suffix = files.source, history.original.module.format
        is_as_read = source and source.is_file() and not history.original.changes
        if source and is_as_read and source.suffix == suffix and suffix in process.runtime.suffixes:
            self._paths[history.original] = source

    def runner(self, version: Version, entry: Entry) -> OnRuntime:
        try:
            if version not in self._paths:
                self._paths[version] = self.process.save(version.module, self._suffix)
            return OnRuntime(self.process, self._paths[version], version, entry)
        except ModelError as error:
            raise RuntimeFailure(*error.lines) from error

    def forget(self, version: Version) -> None:
        """Frees the memory and the disk that a version takes, as a search tries many."""
        if version.changes and (path := self._paths.pop(version, None)):
            self.process.reset(path)
            path.unlink()


class RuntimeJudge:
    """Compares the result with the input model on the runtime, or else with our interpreter's.

    Attributes:
        gap: Why it could not judge, if so.
        losses: Those of a model that is quantized, or that lossy passes have changed.
    """

    def __init__(self, history: History, entry: Entry, device: Device, *, is_cut: bool) -> None:
        self._history, self._entry, self._device = history, entry, device
        self.title = device.title
        self._before = history.original.graph(entry)
        self._trusts_interpreter = not is_cut
        self._input_runs, self._refusal = True, ""
        self._worst: tuple[float, Trial] | None = None
        self.losses = Losses()
        self.gap = ""

    def judge(self, trial: Trial) -> None:
        if self.gap:
            return
        trial = trial.limited_to(self._before)
        try:
            if (on_runtime := self._run_input(trial)) is not None:
                self._compare_with_input(trial, on_runtime)
            elif self._trusts_interpreter:
                self._compare_with_interpreter(trial)
            else:
                raise Incomparable(
                    f"neither it nor our interpreter runs the input: {self._refusal}"
                )
        except Incomparable as reason:
            self.gap = f"the result{self._entry.qualifier} on {self.title}, as {reason}"

    def warn_of_gaps(self, simulated: Mapping[str, Fidelity], least: float | None) -> None:
        """Warns of an output that is far below our simulation, or below what was asked for."""
        for output, fidelity in self.losses.items():
            found = fidelity.sqnr
            promised = simulated[output.name].sqnr if output.name in simulated else math.inf
            if least is not None and found < least:
                shortfall = f"below the {least:g} dB that were asked for"
            elif output.name in simulated and found < min(promised - _WIDE_GAP, HARMLESS_SQNR):
                shortfall = f"where our simulation gives {promised:.1f} dB"
            else:
                continue
            self._history.context.warn(
                f"on {self.title}, {output.name!r} has {found:.1f} dB, {shortfall}; "
                f"{self._divergence}"
            )

    def _run_input(self, trial: Trial) -> list[Array] | None:
        if self._input_runs:
            try:
                runner = self._device.runner(self._history.original, self._entry)
                trial.begin(runner)
                return runner.run(trial.sample)
            except RuntimeFailure as failure:
                self._input_runs, self._refusal = False, str(failure)
        return None

    def _run(self, version: Version, trial: Trial, expected: Sequence[Array]) -> list[Outcome]:
        runner = self._device.runner(version, self._entry)
        trial.begin(runner)
        return self._history.outcomes(self._before, trial.sample, expected, version, runner)

    def _compare_with_input(self, trial: Trial, on_runtime: list[Array]) -> None:
        history = self._history

        def fault_of(version: Version) -> str | None:
            try:
                self._device.forget(version)
                for sample in trial.earlier:
                    self._run(version, trial._replace(sample=sample), on_runtime)
                found = self._run(version, trial, on_runtime)
                return None if history.is_lossy else self._difference(found, trial)
            except CircleError as failure:
                return f"the model no longer runs there: {failure}"
            finally:
                self._device.forget(version)

        try:
            if history.is_lossy:
                expected = trial.expected if self._trusts_interpreter else on_runtime
                self._measure(self._run(history.final, trial, expected), trial)
                return
            fault = self._difference(self._run(history.final, trial, on_runtime), trial)
        except CircleError as failure:
            fault = f"the model no longer runs there: {failure}"
        if fault:
            raise history.blame_any(fault_of, f"goes wrong on {self.title}", fault)

    def _difference(self, found: list[Outcome], trial: Trial) -> str | None:
        """A result may differ from the input's on the runtime by being nearer to the truth."""
        truths = dict(zip(self._before.outputs, trial.expected, strict=False))
        for outcome in found:
            if difference := outcome.difference():
                if not self._trusts_interpreter:
                    return difference
                truth = truths[outcome.output]
                is_right = not outcome._replace(expected=truth).difference()
                if not (is_right or self._is_as_noisy(outcome, truth)):
                    return difference
        return None

    def _is_as_noisy(self, outcome: Outcome, truth: Array) -> bool:
        """Rounding to integers magnifies the least difference, up to the noise that it has anyway."""
        _, before, after = outcome
        is_alike = truth.shape == before.shape == after.shape and truth.dtype.kind == "f"
        return (
            is_alike
            and self._history.original.is_quantized
            and sqnr(truth, after) > sqnr(truth, before) - _WIDE_GAP
        )

    def _compare_with_interpreter(self, trial: Trial) -> None:
        try:
            found = self._run(self._history.final, trial, trial.expected)
        except RuntimeFailure as failure:
            raise Incomparable(f"it runs neither that nor the input: {failure}") from failure
        if self._history.is_lossy or self._history.original.is_quantized:
            self._measure(found, trial)
        elif difference := first_difference(found):
            self._worst = -math.inf, trial
            raise CircleError(
                f"check failed: the result is wrong on {self.title}: {difference}",
                f"nothing was written; {self._divergence}",
            )

    def _measure(self, found: list[Outcome], trial: Trial) -> None:
        self.losses.add(found)
        numeric = (each for each in found if each.output in self.losses)
        worst = min((sqnr(each.expected, each.actual) for each in numeric), default=math.inf)
        if self._worst is None or worst < self._worst[0]:
            self._worst = worst, trial

    @cached_property
    def _divergence(self) -> str:
        assert self._worst is not None
        history, sample = self._history, self._worst[1].sample
        with contextlib.suppress(CircleError, Incomparable):
            if found := first_divergence(history, self._entry, self._device.process, sample):
                return f"it and our interpreter first part at {found}"
        return "no single operator explains that"
