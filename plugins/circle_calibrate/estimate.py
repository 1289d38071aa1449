"""A quick look at what quantization has cost, with which every calibrated run ends."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from circle_core import Array, CircleError, Context, Graph, Module, Value, ops
from circle_interpreter.api import Fidelity, Interpreter, State, from_real, to_real

from .data import DataSet, Sample, samples_of
from .reach import cut_off, unreachable

_SAMPLES = 4
"""Enough to tell a good model from a ruined one, at a small share of calibration's time."""
_SAMPLES_OF_A_STREAM = 32
"""So that the state has time to fill."""
_FAIR_SQNR, _POOR_SQNR = 20, 10
"""In decibels: noise of a tenth of the signal, which a classifier starts to feel, and of a third."""
_ADVICE = (
    "check that the data is preprocessed as in the application; then try --effort high, "
    "--min-sqnr 30 or --quantize int16x8, and see where the loss is with --report FILE"
)


class Estimate:
    """Compares the run's result with the model that was calibrated."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.calibrated: Module | None = None

    def report(self, result: Module) -> None:
        if self.calibrated is None or _quantized_count(result) <= _quantized_count(self.calibrated):
            return
        try:
            fidelities = self.measure(self.calibrated, result.copy())
        except CircleError as fault:
            self.context.note(f"accuracy   could not be estimated: {fault}")
            return
        measured = {name: each for name, each in fidelities.items() if any(each.signal)}
        if not measured:
            return
        name, worst = min(measured.items(), key=lambda pair: pair[1].sqnr)
        count, sqnr = len(worst.signal), worst.sqnr
        subject = f"the worst output, {name!r}," if len(measured) > 1 else "the output"
        line = f"{subject} has an SQNR of about {sqnr:.0f} dB on {count} of the samples"
        self.context.note(f"accuracy   {line if sqnr < math.inf else 'no loss on a few samples'}")
        if sqnr < _POOR_SQNR:
            self.context.warn(f"the result is poor, at about {sqnr:.0f} dB: {_ADVICE}")
        elif sqnr < _FAIR_SQNR:
            self.context.note(f"           for more, {_ADVICE}")
        figure = round(sqnr, 2) if math.isfinite(sqnr) else str(sqnr)  # JSON has no infinity
        self.context.report.facts["estimate"] = {"output": name, "sqnr": figure, "samples": count}

    def measure(self, before: Module, after: Module) -> dict[str, Fidelity]:
        """By name, for the outputs of all signatures."""
        data, fidelities = samples_of(self.context, before), defaultdict[str, Fidelity](Fidelity)
        interpreter = Interpreter(self.context, like_target=True)
        watched = {graph: _watched(graph) for graph in (*before.graphs, *after.graphs)}
        for module in (before, after):
            cut_off(unreachable(module, interpreter.can_run))

        def run(graph: Graph, reals: Sequence[Array], state: State) -> dict[str, Array]:
            seen: dict[str, Array] = {}

            def observe(value: Value, elements: Array) -> None:
                if value in watched[graph]:
                    seen[watched[graph][value]] = to_real(value, elements)

            interpreter.run(graph, list(map(from_real, graph.inputs, reals)), observe, state=state)
            return seen

        for index, entry in data.entries.items():
            graphs = before.graphs[index], after.graphs[index]
            for stream in _first_streams(entry):
                states = State(), State()
                for sample in stream:
                    reals = list(map(to_real, graphs[0].inputs, sample))
                    expected, actual = map(run, graphs, (reals, reals), states)
                    for name in (name for name in expected if name in actual):
                        if expected[name].shape == actual[name].shape:
                            fidelities[name].add(expected[name], actual[name])
        return fidelities


def _watched(graph: Graph) -> dict[Value, str]:
    """The real outputs, with names. For a custom operator's, as it may pick and sort, its operands."""
    watched: dict[Value, str] = {}
    for output in graph.outputs:
        if isinstance(node := output.producer, ops.Custom):
            operands = enumerate(node.operands)
            watched |= {value: f"{node.kind}'s operand {n}" for n, value in operands if value}
        else:
            watched[output] = output.name
    return {
        value: name for value, name in watched.items() if value.dtype.is_float or value.is_quantized
    }


def _first_streams(data: DataSet) -> Iterator[Iterator[Sample]]:
    if data.keeps_state:
        return iter([itertools.islice(next(data.streams()), _SAMPLES_OF_A_STREAM)])
    return itertools.islice(data.streams(), _SAMPLES)


def _quantized_count(module: Module) -> int:
    return sum(value.is_quantized for graph in module.graphs for value in graph.values())
