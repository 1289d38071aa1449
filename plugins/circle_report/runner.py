"""Runs the float model's samples through any version of it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from circle_core import Array, Context, Module, Value
from circle_interpreter.api import Interpreter, Observer, State, in_parallel, to_real

from .outputs import real_outputs
from .trial import Samples

Batch = Sequence[Sequence[Array]]


class Runner:
    """One pass over the samples, in order: a model's state lasts as long as its runner does."""

    def __init__(self, context: Context, module: Module, draw: Samples) -> None:
        self.graph, self._draw = module.graphs[draw.graph], draw
        self.interpreter = Interpreter(context, like_target=True)
        self._state = State() if draw.keeps_state else None

    def trace(self, batch: Batch) -> dict[Value, Array]:
        """The stack of each input and result, as it is stored."""
        stacks: dict[Value, Array] = {}
        self._run(batch, stacks.__setitem__)
        return stacks

    def outputs(self, batch: Batch) -> list[Array]:
        """The stacks of the graph's `real_outputs`, as real numbers."""
        outputs = real_outputs(self.graph)
        stacks: dict[Value, Array] = {}

        def keep(value: Value, stack: Array) -> None:
            if value in outputs:
                stacks[value] = stack

        self._run(batch, keep)
        return [to_real(value, stacks[value]) for value in outputs]

    def all_outputs(self, batches: Iterable[Batch]) -> Iterator[list[Array]]:
        """On all cores, unless the samples are a stream."""
        is_stream = self._draw.keeps_state
        return map(self.outputs, batches) if is_stream else in_parallel(self.outputs, batches)

    def _run(self, batch: Batch, observe: Observer) -> None:
        samples = [self._draw.for_graph(sample, self.graph) for sample in batch]
        self.interpreter.run_stacked(self.graph, samples, observe, state=self._state)
