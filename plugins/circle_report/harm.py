"""How much of the outputs' noise each source causes: found by adding it alone to the float model."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Sequence
from functools import partial

from circle_core import Array, Module, Value
from circle_interpreter.api import Fidelity, Interpreter, batches, can_stack, in_parallel

from .outputs import real_outputs, require_same_shapes
from .reference import Reference
from .runner import Runner
from .sources import Source, Stacks, counterparts, sources_of
from .work import work_of

_WORK = 1_500_000_000
"""What all probes together may take, in the units of `work_of`."""
_LEAST_SAMPLES, _MOST_SAMPLES = 2, 64
"""The shares only put the sources in order, which takes few samples."""
_LEAST_PROBES, _MOST_PROBES = 16, 192
"""Each runs much of the graph, so without a limit the cost would grow with the square of its size."""
_RUINED = 1e6
"""The noise that an output counts for that overflows: it outweighs any other, and stays finite."""


def harm_of(reference: Reference, quantized: Module) -> dict[Source, float]:
    """Each source's noise at the outputs, relative to their signal. These about add up.

    In a large model, neighbours are probed together and share the result by their own noise. In
    one with state or control flow, that noise is all that is known.
    """
    graph, rounded = reference.graph, quantized.graphs[reference.draw.graph]
    sources = list(sources_of(counterparts(graph, rounded), rounded))
    runs = 2 * _WORK // work_of(graph)  # on average, a probe runs half of the graph
    probes = min(max(runs // _LEAST_SAMPLES, _LEAST_PROBES), _MOST_PROBES)
    size = len(sources) // probes + 1
    groups = [sources[start : start + size] for start in range(0, len(sources), size)]
    count = min(max(runs // (len(sources) or 1), _LEAST_SAMPLES), _MOST_SAMPLES)
    chosen = list(batches(graph, reference.samples[:count]))
    runner = Runner(reference.context, reference.module, reference.draw)
    outputs, is_probed = real_outputs(graph), can_stack(graph)

    own = dict.fromkeys(sources, 0.0)
    at_outputs = [[Fidelity() for _ in reference.parts] for _ in groups]

    def probe(exact: Stacks, number: int) -> None:
        for source in groups[number] if size > 1 or not is_probed else ():
            own[source] += _own_noise(runner.interpreter, source, exact)
        if is_probed:
            disturbed = _disturbed(runner, groups[number], exact)
            expected, actual = ([each[value] for value in outputs] for each in (exact, disturbed))
            require_same_shapes(expected, actual)
            for part, fidelity in zip(reference.parts, at_outputs[number], strict=True):
                fidelity.add_energies(part.select(expected), part.select(actual))

    for exact in map(runner.trace, chosen):
        numbers = reference.context.progress(range(len(groups)), "tracing the error")
        for _ in in_parallel(partial(probe, exact), numbers):
            pass
    if not is_probed:
        return {source: own[source] / len(chosen) for source in sources}

    harm = {}
    for group, fidelities in zip(groups, at_outputs, strict=True):
        noise = sum(_noise_to_signal(each, most=_RUINED) for each in fidelities)
        together = sum(own[source] for source in group)
        for source in group:
            harm[source] = float(noise * (own[source] / together if together else 1 / len(group)))
    return harm


def _own_noise(interpreter: Interpreter, source: Source, exact: Stacks) -> float:
    stack, fidelity = exact[source.value], Fidelity()
    fidelity.add_energies(stack, source.disturb(interpreter, stack, exact))
    return _noise_to_signal(fidelity, most=1)


def _noise_to_signal(fidelity: Fidelity, most: float) -> float:
    return float(10 ** min(-fidelity.sqnr / 10, math.log10(most)))


def _disturbed(runner: Runner, sources: Sequence[Source], exact: Stacks) -> Stacks:
    """Runs again only what depends on the sources."""
    interpreter = runner.interpreter
    changed: dict[Value, Array] = {}
    stacks = ChainMap(changed, dict(exact))

    def disturb(values: Sequence[Value]) -> None:
        for source in sources:
            if source.value in values:
                changed[source.value] = source.disturb(interpreter, stacks[source.value], stacks)

    disturb(runner.graph.inputs)
    for node in interpreter.resume(runner.graph, exact, changed):
        disturb(node.results)
    return stacks
