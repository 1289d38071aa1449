"""How large each channel of some activations is, on the samples."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from circle_calibrate.api import Sample, samples_of
from circle_core import Array, Context, Graph, NotStatic, Value
from circle_interpreter.api import Interpreter, State, batches, in_parallel


class Channels(NamedTuple):
    """The finite numbers along an activation's last axis.

    Attributes:
        peak: The greatest magnitude of each channel.
        energy: The sum of its squares.
    """

    peak: Array
    energy: Array

    @staticmethod
    def of(stack: Array) -> Channels:
        rows = np.abs(stack).reshape(-1, stack.shape[-1])
        peak = rows.max(axis=0, initial=0)
        if not np.isfinite(peak).all():
            return Channels.of(np.where(np.isfinite(rows), rows, 0))
        return Channels(peak, np.einsum("ij,ij->j", rows, rows).astype(np.float64))

    def merged(self, other: Channels) -> Channels:
        return Channels(np.maximum(self.peak, other.peak), self.energy + other.energy)


def measure_channels(
    context: Context, graph: Graph, values: Collection[Value], samples: Iterable[Sample]
) -> dict[Value, Channels]:
    """A value that the samples never reach is left out."""
    interpreter = Interpreter(context)
    state = State() if graph.module and samples_of(context, graph.module).keeps_state else None

    def measure(batch: Sequence[Sequence[Array]]) -> list[tuple[Value, Channels]]:
        seen = []

        def observe(value: Value, stack: Array) -> None:
            if value in values:
                seen.append((value, Channels.of(stack)))

        try:
            interpreter.run_stacked(graph, batch, observe, state=state)
        except NotStatic:  # some shape differs between these samples
            seen.clear()
            for sample in batch:
                interpreter.run_stacked(graph, [sample], observe, state=state)
        return seen

    chosen = batches(graph, context.progress(samples, "measuring channels")) if values else ()
    measured: dict[Value, Channels] = {}
    for seen in (map if state else in_parallel)(measure, chosen):
        for value, channels in seen:
            measured[value] = channels.merged(measured[value]) if value in measured else channels
    return measured
