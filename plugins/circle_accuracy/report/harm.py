"""How much of the outputs' noise each source causes: found by adding it alone to the float model."""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Sequence

import numpy as np

from circle_calibrate.api import can_stack, evaluate_stacked
from circle_core import Array, Module, Value

from .batches import batches_of, trace
from .outputs import energy, noise_of
from .reference import Reference
from .sources import Source, Stacks, counterparts, sources_of

_WORK = 1_500_000_000
_LEAST_SAMPLES, _MOST_SAMPLES = 2, 64
_LEAST_PROBES = 16


def harm_of(reference: Reference, quantized: Module) -> dict[Source, float]:
    """Each source's noise at the outputs, relative to their signal. These about add up.

    In a large model, neighbours are probed together and share the result by their own noise. In
    one with state or control flow, that noise is all that is known.
    """
    graph, interpreter = reference.module.main, reference.interpreter
    sources = list(sources_of(counterparts(graph, quantized.main), quantized.main))
    runs = 2 * _WORK // reference.work  # on average, a probe runs half of the graph
    count = min(max(runs // (len(sources) or 1), _LEAST_SAMPLES), _MOST_SAMPLES)
    size = len(sources) // max(runs // count, _LEAST_PROBES) + 1
    groups = [sources[start : start + size] for start in range(0, len(sources), size)]
    batches = batches_of(reference.samples[:count], graph)
    is_probed = can_stack(graph)
    signal = reference.signal.mean(axis=1) * sum(map(len, batches))

    own: defaultdict[Source, float] = defaultdict(float)
    at_outputs = np.zeros(len(groups))
    probes = [(batch, number) for batch in batches for number in range(len(groups))]
    exact: Stacks = {}
    for batch, number in reference.context.progress(probes, "tracing the error"):
        if number == 0:
            exact = trace(interpreter, graph, batch)
        for source in groups[number] if size > 1 or not is_probed else ():
            own[source] += _own_noise(reference, source, exact)
        if is_probed:
            disturbed = _disturbed(reference, groups[number], exact)
            expected, actual = (
                [each[value] for value in reference.outputs] for each in (exact, disturbed)
            )
            noise = noise_of(reference.parts, expected, actual).sum(axis=1)
            at_outputs[number] += np.nan_to_num(noise / signal).clip(max=1e6).sum()
    if not is_probed:
        return {source: own[source] / len(batches) for source in sources}

    harm = {}
    for group, noise in zip(groups, at_outputs, strict=True):
        total = sum(own[source] for source in group)
        for source in group:
            harm[source] = float(noise * (own[source] / total if total else 1 / len(group)))
    return harm


def _own_noise(reference: Reference, source: Source, exact: Stacks) -> float:
    stack = exact[source.value]
    row = stack.reshape(1, -1)
    with np.errstate(all="ignore"):
        error = row - source.disturb(reference.interpreter, stack, exact).reshape(1, -1)
        return float(np.nan_to_num(energy(error, row) / energy(row, row)).clip(max=1).item())


def _disturbed(reference: Reference, sources: Sequence[Source], exact: Stacks) -> Stacks:
    """Runs again only what depends on the sources."""
    interpreter = reference.interpreter
    changed: dict[Value, Array] = {}
    stacks = ChainMap(changed, dict(exact))
    count = len(exact[sources[0].value])

    def disturb(values: Sequence[Value]) -> None:
        for source in sources:
            if source.value in values:
                changed[source.value] = source.disturb(interpreter, stacks[source.value], stacks)

    disturb(reference.module.main.inputs)
    for node in reference.module.main:
        if not changed.keys().isdisjoint(node.operands):
            results = evaluate_stacked(interpreter, node, stacks, count)
            changed.update(zip(node.results, results, strict=True))
        disturb(node.results)
    return stacks
