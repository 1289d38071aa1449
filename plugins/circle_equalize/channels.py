"""How large each channel of some activations is, on the samples."""

from __future__ import annotations

from collections.abc import Collection, Iterable

import numpy as np

from circle_calibrate.api import Sample, samples_of
from circle_core import Array, Context, Graph, NotStatic, Value
from circle_interpreter.api import Interpreter, State, batches


class Channels:
    """The finite numbers along an activation's last axis.

    Attributes:
        peak: The greatest magnitude of each.
    """

    def __init__(self, count: int) -> None:
        self.peak = np.zeros(count, np.float32)
        self._squares, self._rows = np.zeros(count), 0

    def observe(self, stack: Array) -> None:
        rows = np.abs(stack).reshape(-1, len(self.peak))
        peak = rows.max(axis=0, initial=0)
        if not np.isfinite(peak).all():
            rows = np.where(np.isfinite(rows), rows, 0)
            peak = rows.max(axis=0)
        self.peak = np.maximum(self.peak, peak)
        self._squares += np.einsum("ij,ij->j", rows, rows)
        self._rows += len(rows)

    @property
    def rms(self) -> Array:
        return np.sqrt(self._squares / max(self._rows, 1))


def measure_channels(
    context: Context,
    graph: Graph,
    values: Collection[Value],
    samples: Iterable[Sample],
) -> dict[Value, Channels]:
    """A value that the samples never reach is left out."""
    measured: dict[Value, Channels] = {}

    def observe(value: Value, stack: Array) -> None:
        if value in values:
            measured.setdefault(value, Channels(stack.shape[-1])).observe(stack)

    interpreter = Interpreter(context)
    state = State() if graph.module and samples_of(context, graph.module).keeps_state else None
    for batch in batches(graph, context.progress(samples, "measuring channels")) if values else ():
        try:
            interpreter.run_stacked(graph, batch, observe, state=state)
        except NotStatic:  # some shape differs between these samples
            for sample in batch:
                interpreter.run_stacked(graph, [sample], observe, state=state)
    return measured
