"""Feeds each entry point's samples to all the judges that this machine has."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from circle_core import Array, Runtime

from ..runtimes import RuntimeProcess
from .by_interpreter import InterpreterJudge
from .by_runtime import Device, RuntimeJudge
from .by_source import SourceJudge
from .comparison import Incomparable
from .findings import INTERPRETER, Findings
from .history import History
from .runners import Entry, OnInterpreter, entry_points
from .samples import Trial, generated_trials, given_trials


def check(history: History) -> None:
    """Raises a `CircleError` if the result is wrong, and else adds its findings to the summary."""
    with contextlib.ExitStack() as processes:
        checker = _Checker(history, processes)
        for entry in entry_points(history.original.module):
            checker.check(entry)
    checker.findings.tell(history.context, is_lossy=history.is_lossy)


class _Checker:
    def __init__(self, history: History, processes: contextlib.ExitStack) -> None:
        self.history, self.context, self.findings = history, history.context, Findings()
        self._processes = processes
        target, files = self.context.target, self.context.files
        source_format = files.source_format if files.source else None
        process = self._start(target.runtime, "the result")
        self._device = Device(history, process) if process else None
        self._source = self._start(source_format.runtime if source_format else None, "the source")

    def check(self, entry: Entry) -> None:
        history, findings, path = self.history, self.findings, self.context.files.source
        simulation = InterpreterJudge(history, entry)
        is_cut = bool(simulation.original.cut)
        runtime = source = None
        if self._device:
            runtime = RuntimeJudge(history, entry, self._device, is_cut=is_cut)
        if self._source and path and not entry.graph:
            source = SourceJudge(history, entry, self._source, path)
        try:
            for trial in self.context.progress(
                self._trials(simulation.original, entry), "checking"
            ):
                for judge in (simulation, source, runtime):
                    if judge:
                        judge.judge(trial)
        except Incomparable as reason:
            findings.gaps[f"the results{entry.qualifier}, as {reason}"] = None
        else:
            self._conclude(entry, simulation, runtime, source)

    def _start(self, runtime: type[Runtime] | None, subject: str) -> RuntimeProcess | None:
        if runtime is None:
            return None
        if not runtime.is_installed():
            remark = (
                f"{runtime.title} is not installed ({runtime.package}), so it didn't run {subject}"
            )
            self.findings.remarks[remark] = None
            return None
        return self._processes.enter_context(RuntimeProcess(runtime))

    def _trials(self, original: OnInterpreter, entry: Entry) -> Iterator[Trial]:
        history, counts = self.history, self.findings.samples
        given = counts["given"]
        for trial in given_trials(original, self._streams(entry)):
            counts["given"] += 1
            yield trial
        if counts["given"] == given:  # an iterator that calibration has used up gives none either
            self.findings.without_data.append(entry.key or "the main graph")
            vary_sizes = not history.changes_interface(history.final)
            as_stream = history.original.has_state
            for trial in generated_trials(original, vary_sizes=vary_sizes, as_stream=as_stream):
                counts["generated"] += 1
                yield trial

    def _streams(self, entry: Entry) -> Iterable[Iterable[Sequence[Array]]]:
        context = self.context
        call = partial(context.registry.call, context=context, module=self.history.original.module)
        streams = call("circle_streams", context.plugins, graph=entry.graph)
        if streams is None and not entry.graph:
            return ([sample] for sample in call("circle_samples", context.plugins) or ())
        return streams or ()

    def _conclude(
        self,
        entry: Entry,
        simulation: InterpreterJudge,
        runtime: RuntimeJudge | None,
        source: SourceJudge | None,
    ) -> None:
        findings = self.findings
        real = [judge for judge in (runtime, source) if judge and not judge.gap]
        findings.gaps |= {judge.gap: None for judge in (runtime, source) if judge and judge.gap}
        # The source's judge stops where the lossy passes begin.
        if runtime not in real and (source not in real or self.history.is_lossy):
            findings.gaps |= simulation.gaps
        for output in simulation.only_nan:
            findings.gaps[f"{output.name!r}, which is NaN for every sample"] = None
        findings.judges |= {judge.title: None for judge in real}
        if simulation.has_judged:
            findings.judges[INTERPRETER] = None

        simulated = {output.name: loss for output, loss in simulation.losses.items()}
        if source and not source.gap:
            findings.add_losses(
                entry.key, source.losses, f"{INTERPRETER}, against {source.title}", {}
            )
        if runtime and not runtime.gap:
            findings.only_measures = runtime.title if self.history.is_lossy else ""
            findings.add_losses(entry.key, runtime.losses, runtime.title, simulated)
            context = self.context
            least = context.registry.call("circle_required_sqnr", context.plugins, context=context)
            runtime.warn_of_gaps(simulated, least)
        else:
            findings.add_losses(entry.key, simulation.losses, INTERPRETER, simulated)
