"""Runs the samples through a model, in this process or on an executor, and gathers statistics."""

from __future__ import annotations

import functools
import itertools
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from circle_core import Array, Context, Graph, Module, NotStatic, Value, ops
from circle_interpreter.api import (
    Interpreter,
    State,
    in_order,
    in_parallel,
    one_blas_thread,
    stack_size,
)

from .data import DataSet, Sample, keeps_state
from .reach import cut_off_unreachable, reach_all_layers
from .statistics import Statistics, activations
from .variables import feeds

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")

_STACKS_IN_A_TASK = 8
"""For an executor in other processes, to which each task brings the model."""
_ELEMENTS_OF_A_LONG_CALL = 1 << 13
"""A kernel with a smaller result is over before another thread has taken Python's lock."""


class _Task(NamedTuple):
    """Samples for one graph. Those of a stream run in order, and share the model's state.

    Attributes:
        feeders: By graph, samples of the signatures that fill the variables which this one reads.
            One of each runs ahead of every sample.
    """

    graph: int
    samples: Iterable[Sample]
    is_stream: bool
    feeders: Mapping[int, list[Sample]] = {}


def gather_statistics(
    module: Module,
    samples: Iterable[Sample],
    *,
    context: Context | None = None,
    executor: Executor | None = None,
    histograms: bool = False,
    tasks_ahead: int = 8,
) -> Statistics:
    """The statistics of all activations. They are the same with any executor, and with none.

    Args:
        samples: A `DataSet` feeds each of its signatures, and any other iterable the main graph,
            as one stream if the model keeps state.
        context: Gives the kernels and shows progress. Other processes need its plugins installed.
        tasks_ahead: How many tasks the executor holds at a time. This bounds the memory, and should
            be at least its number of workers.
    """
    context = context or Context.standalone()
    observer = _Observer(module, context, histograms)
    has_borrowed = observer.interpreter.has_borrowed
    executor = None if has_borrowed else executor
    if is_stream := _is_stream(module, samples, context):
        tasks = _streams(module, samples, context)
    else:
        tasks = _stacks(module, samples, context, _STACKS_IN_A_TASK if executor else 1)
    if not (executor or has_borrowed or is_stream) and _pays_for_threads(module):
        return _merged(in_parallel(observer, tasks))
    with one_blas_thread():
        if not executor:
            return _merged(map(observer, tasks))
        whole_tasks = (task._replace(samples=list(task.samples)) for task in tasks)
        return _merged(in_order(executor, observer, whole_tasks, tasks_ahead))


def _merged(parts: Iterable[Statistics]) -> Statistics:
    total = Statistics()
    for part in parts:
        total.merge(part)
    return total


def _is_stream(module: Module, samples: Iterable[Sample], context: Context) -> bool:
    return samples.keeps_state if isinstance(samples, DataSet) else keeps_state(module, context)


def _by_graph(samples: Iterable[Sample]) -> Mapping[int, Iterable[Sample]]:
    return samples.entries if isinstance(samples, DataSet) else {0: samples}


def _streams(module: Module, samples: Iterable[Sample], context: Context) -> Iterator[_Task]:
    entries = _by_graph(samples)
    for graph, entry in entries.items():
        feeders = {other: list(entries[other]) for other in entries if feeds(module, other, graph)}
        for stream in entry.streams() if isinstance(entry, DataSet) else [entry]:
            yield _Task(graph, context.progress(stream, "calibrating"), True, feeders)


def _stacks(
    module: Module, samples: Iterable[Sample], context: Context, stacks: int
) -> Iterator[_Task]:
    for graph, entry in _by_graph(samples).items():
        size = stack_size(module.graphs[graph]) * stacks
        for chunk in _chunks(context.progress(entry, "calibrating"), size):
            yield _Task(graph, chunk, is_stream=False)


def _pays_for_threads(module: Module) -> bool:
    """Whether the time goes to numpy and not to Python."""
    sizes = [
        node.result.default_size * stacked
        for graph, stacked in zip(module.graphs, map(stack_size, module.graphs), strict=True)
        for node in graph
        if node.results
    ]
    return sum(sizes) > _ELEMENTS_OF_A_LONG_CALL * len(sizes)


class _Observer:
    """A function from a task to its statistics, which can be sent to another process."""

    def __init__(
        self, module: Module, context: Context, histograms: bool, keys: Sequence[str] = ()
    ) -> None:
        self.original, self.context, self.histograms = module, context, histograms
        self.module = module.copy()
        found = activations(self.module)
        self.keys = dict(zip(found.values(), keys or found, strict=True))
        self.interpreter = Interpreter(context)
        for node in reach_all_layers(self.module, self.interpreter):
            context.note(f"{node.kind} is run by the runtime of {context.target.name} to calibrate")
        cut_off_unreachable(self.module, self.interpreter)
        self.stack_sizes = list(map(stack_size, self.module.graphs))

    def __call__(self, task: _Task) -> Statistics:
        total, graph = Statistics(), self.module.graphs[task.graph]
        state = State() if task.is_stream else None
        for number, chunk in enumerate(_chunks(task.samples, self.stack_sizes[task.graph])):
            for feeder, samples in task.feeders.items():
                sample = samples[number % len(samples)]
                self.interpreter.run(self.module.graphs[feeder], sample, state=state)
            try:
                total.merge(self._run(graph, chunk, state))
            except NotStatic:  # some shape differs between these samples
                for sample in chunk:
                    total.merge(self._run(graph, [sample], state))
        return total

    def _run(self, graph: Graph, samples: list[Sample], state: State | None) -> Statistics:
        statistics = Statistics(len(samples))

        def observe(value: Value, stack: Array) -> None:
            if key := self.keys.get(value):
                statistics.tensors[key].observe(
                    stack, histogram=self.histograms, clamp=_clamp(value)
                )

        self.interpreter.run_stacked(graph, samples, observe, state=state)
        return statistics

    @functools.cached_property
    def _state(self) -> bytes:
        # The keys go along, because writing a model may rename values.
        return pickle.dumps(
            (self.original, list(self.keys.values()), self.histograms, self.context.plugins)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._state,)


@functools.lru_cache(maxsize=1)
def _restored(state: bytes) -> _Observer:
    """A worker reads the model once, however many tasks bring it."""
    module, keys, histograms, plugins = pickle.loads(state)
    context = Context.standalone()
    context.plugins = [name for name in plugins if name in context.plugins]
    return _Observer(module, context, histograms, keys)


def _clamp(value: Value) -> tuple[float, float] | None:
    node = value.producer
    return ops.CLAMPS.get(node.activation) if isinstance(node, ops.AbsorbsActivation) else None


def _chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk
