"""How much of the outputs' noise each source causes: found by adding it alone to the float model."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Sequence
from functools import partial

from circle_core import Array, Module, Value
from circle_interpreter.api import Fidelity, batches, can_stack, in_parallel

from .reference import Reference
from .sources import Source, Stacks, counterparts, sources_of

_WORK = 1_500_000_000
"""What all probes together may take, in the units of `work_of`."""
_LEAST_SAMPLES, _MOST_SAMPLES = 2, 64
_LEAST_PROBES, _MOST_PROBES = 16, 192
"""Each runs much of the graph, so without a limit the cost would grow with the square of its size."""


def harm_of(reference: Reference, quantized: Module) -> dict[Source, float]:
    """Each source's noise at the outputs, relative to their signal. These about add up.

    In a large model, neighbours are probed together and share the result by their own noise. In
    one with state or control flow, that noise is all that is known.
    """
    graph, rounded = reference.graph, reference._graph_of(quantized)
    sources = list(sources_of(counterparts(graph, rounded), rounded))
    runs = 2 * _WORK // reference._work  # on average, a probe runs half of the graph
    probes = min(max(runs // _LEAST_SAMPLES, _LEAST_PROBES), _MOST_PROBES)
    size = len(sources) // probes + 1
    groups = [sources[start : start + size] for start in range(0, len(sources), size)]
    count = min(max(runs // (len(sources) or 1), _LEAST_SAMPLES), _MOST_SAMPLES)
    chosen = list(batches(graph, reference.samples[:count]))
    is_probed = can_stack(graph)

    own = dict.fromkeys(sources, 0.0)
    at_outputs = [[Fidelity() for _ in reference._parts] for _ in groups]

    def probe(exact: Stacks, number: int) -> None:
        for source in groups[number] if size > 1 or not is_probed else ():
            own[source] += _own_noise(reference, source, exact)
        if is_probed:
            disturbed = _disturbed(reference, groups[number], exact)
            expected, actual = (
                [each[value] for value in reference._outputs] for each in (exact, disturbed)
            )
            for part, fidelity in zip(reference._parts, at_outputs[number], strict=True):
                fidelity.add_energies(part.select(expected), part.select(actual))

    for exact in reference._traces(graph, chosen):
        numbers = reference.context.progress(range(len(groups)), "tracing the error")
        for _ in in_parallel(partial(probe, exact), numbers):
            pass
    if not is_probed:
        return {source: own[source] / len(chosen) for source in sources}

    harm = {}
    for group, fidelities in zip(groups, at_outputs, strict=True):
        noise = sum(_noise_to_signal(each, most=1e6) for each in fidelities)
        together = sum(own[source] for source in group)
        for source in group:
            harm[source] = float(noise * (own[source] / together if together else 1 / len(group)))
    return harm


def _own_noise(reference: Reference, source: Source, exact: Stacks) -> float:
    stack, fidelity = exact[source.value], Fidelity()
    fidelity.add_energies(stack, source.disturb(reference._interpreter, stack, exact))
    return _noise_to_signal(fidelity, most=1)


def _noise_to_signal(fidelity: Fidelity, most: float) -> float:
    return min(10 ** (-max(fidelity.sqnr, -100) / 10), most)


def _disturbed(reference: Reference, sources: Sequence[Source], exact: Stacks) -> Stacks:
    """Runs again only what depends on the sources."""
    interpreter = reference._interpreter
    changed: dict[Value, Array] = {}
    stacks = ChainMap(changed, dict(exact))

    def disturb(values: Sequence[Value]) -> None:
        for source in sources:
            if source.value in values:
                changed[source.value] = source.disturb(interpreter, stacks[source.value], stacks)

    disturb(reference.graph.inputs)
    for node in interpreter.resume(reference.graph, exact, changed):
        disturb(node.results)
    return stacks
