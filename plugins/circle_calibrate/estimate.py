"""A quick look at what quantization has cost, with which every calibrated run ends."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from circle_core import Array, CircleError, Context, Graph, Module, Value, ops
from circle_interpreter.api import Fidelity, Interpreter, State, from_real, in_parallel, to_real

from .data import Sample, samples_of
from .reach import cut_off_unreachable

_FEWEST_SAMPLES, _MOST_SAMPLES = 4, 32
"""Four tell a good model from a ruined one, but a classifier's figure may then be 10 dB off."""
_ELEMENTS = 1 << 22
"""Between those bounds, as many samples run as compute this many elements: a tenth of a second."""
_ELEMENTS_OF_A_CALL = 1 << 12
"""What Python's own time for an operator is worth."""
_FAIR_SQNR, _POOR_SQNR = 20, 10
"""In decibels: noise of a tenth of the signal, which a classifier starts to feel, and of a third."""
_REMEDIES = {
    "effort": "--effort high",
    "min_sqnr": "--min-sqnr 30",
    "report": "--report FILE, which shows where the loss is",
}
"""By the option with which a run has tried it already."""


class _Trial(NamedTuple):
    """A stream of samples for a graph, which is given as it was and as it is."""

    before: Graph
    after: Graph
    stream: list[Sample]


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
            self.context.warn(f"the result fails on the first samples: {fault}")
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
            self.context.warn(f"the result is poor, at about {sqnr:.0f} dB: {self.advice()}")
        elif sqnr < _FAIR_SQNR:
            self.context.note(f"           for more, {self.advice()}")
        figure = round(sqnr, 2) if math.isfinite(sqnr) else str(sqnr)  # JSON has no infinity
        self.context.report.facts["estimate"] = {"output": name, "sqnr": figure, "samples": count}

    def advice(self) -> str:
        tried = self.context.pipeline.options
        untried = [flag for option, flag in _REMEDIES.items() if not tried.get(option)]
        if tried.get("quantize") == "int8":
            untried.insert(0, "--quantize int16x8")
        check = "check that the data is preprocessed as in the application"
        return f"{check}; then try {' or '.join(untried)}" if untried else check

    def measure(self, before: Module, after: Module) -> dict[str, Fidelity]:
        """By name, for the outputs of all signatures."""
        interpreter = Interpreter(self.context, like_target=True)
        watched = _watched(before) | _watched(after)
        for module in (before, after):
            cut_off_unreachable(module, interpreter)

        def run(graph: Graph, stream: list[list[Array]]) -> defaultdict[str, list[Array]]:
            seen, state = defaultdict[str, list[Array]](list), State()

            def observe(value: Value, elements: Array) -> None:
                if value in watched:
                    seen[watched[value]].append(to_real(value, elements))

            for reals in stream:
                inputs = list(map(from_real, graph.inputs, reals))
                interpreter.run(graph, inputs, observe, state=state)
            return seen

        def run_both(trial: _Trial) -> list[defaultdict[str, list[Array]]]:
            reals = [list(map(to_real, trial.before.inputs, sample)) for sample in trial.stream]
            return [run(trial.before, reals), run(trial.after, reals)]

        fidelities = defaultdict[str, Fidelity](Fidelity)
        for expected, actual in in_parallel(run_both, self.trials(before, after)):
            for name in expected:
                for wanted, found in zip(expected[name], actual[name], strict=False):
                    if wanted.shape == found.shape:
                        fidelities[name].add(wanted, found)
        return fidelities

    def trials(self, before: Module, after: Module) -> Iterator[_Trial]:
        for index, data in samples_of(self.context, before).entries.items():
            graphs = before.graphs[index], after.graphs[index]
            if data.keeps_state:  # one stream, for long enough that the state fills
                yield _Trial(*graphs, list(itertools.islice(next(data.streams()), _MOST_SAMPLES)))
            else:
                first = itertools.islice(data, _sample_count(before.graphs[index]))
                yield from (_Trial(*graphs, [sample]) for sample in first)


def _sample_count(graph: Graph) -> int:
    computed = (value for node in graph for value in node.results)
    elements = sum(_ELEMENTS_OF_A_CALL + each.default_size for each in computed)
    return min(max(_ELEMENTS // max(elements, 1), _FEWEST_SAMPLES), _MOST_SAMPLES)


def _watched(module: Module) -> dict[Value, str]:
    """The real outputs, with names. For a custom operator's, as it may pick and sort, its operands."""
    keys = {signature.graph: signature.key for signature in module.signatures}
    watched: dict[Value, str] = {}
    for index in {0, *keys}:
        prefix = f"{keys[index]}: " if len(keys) > 1 and index in keys else ""
        for output in module.graphs[index].outputs:
            if isinstance(node := output.producer, ops.Custom):
                for number, value in enumerate(filter(None, node.operands)):
                    watched[value] = f"{prefix}operand {number} of {node.kind}"
            else:
                watched[output] = prefix + output.name
    return {
        value: name for value, name in watched.items() if value.dtype.is_float or value.is_quantized
    }


def _quantized_count(module: Module) -> int:
    return sum(value.is_quantized for graph in module.graphs for value in graph.values())
