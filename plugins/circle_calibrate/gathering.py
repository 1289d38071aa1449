"""Runs the samples through a model, in this process or on an executor, and gathers statistics."""

from __future__ import annotations

import functools
import itertools
import pickle
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from circle_core import Array, Context, Graph, Module, NotStatic, Value
from circle_interpreter.api import Interpreter, State, stack_size

from .data import DataSet, Sample
from .reach import cut_off, needing_ranges, refusal, unreachable
from .statistics import Statistics, activations

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")

_STACKS_IN_A_TASK = 8
"""For an executor in other processes, to which each task brings the model."""


class _Task(NamedTuple):
    """Samples for one graph. Those of a stream run in order, and share the model's state."""

    graph: int
    samples: Iterable[Sample]
    is_stream: bool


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
        samples: A `DataSet` feeds each of its signatures, and any other iterable the main graph.
        context: Gives the kernels and shows progress. Other processes need its plugins installed.
        tasks_ahead: How many tasks the executor holds at a time. This bounds the memory, and should
            be at least its number of workers.
    """
    context = context or Context.standalone()
    observer, total = _Observer(module, context, histograms), Statistics()
    tasks = _tasks(module, samples, context, _STACKS_IN_A_TASK if executor else 1)
    if executor is None:
        results: Iterable[Statistics] = map(observer, tasks)
    else:
        results = _in_order(executor, observer, tasks, tasks_ahead)
    for statistics in results:
        total.merge(statistics)
    return total


def _tasks(
    module: Module, samples: Iterable[Sample], context: Context, stacks: int
) -> Iterator[_Task]:
    entries = samples.entries if isinstance(samples, DataSet) else {0: samples}
    for graph, entry in entries.items():
        if isinstance(entry, DataSet) and entry.keeps_state:
            for stream in entry.streams():
                yield _Task(graph, context.progress(stream, "calibrating"), is_stream=True)
        else:
            size = stack_size(module.graphs[graph]) * stacks
            for chunk in _chunks(context.progress(entry, "calibrating"), size):
                yield _Task(graph, chunk, is_stream=False)


def _in_order(
    executor: Executor, observer: _Observer, tasks: Iterable[_Task], ahead: int
) -> Iterator[Statistics]:
    """Unlike `executor.map`, it reads only so far ahead."""
    pending: deque[Future[Statistics]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(observer, task._replace(samples=list(task.samples))))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


class _Observer:
    """A function from a task to its statistics, which can be sent to another process."""

    def __init__(
        self, module: Module, context: Context, histograms: bool, keys: Sequence[str] = ()
    ) -> None:
        self.original, self.context, self.histograms = module, context, histograms
        self.module = module.copy()
        found = activations(self.module)
        self.keys = dict(zip(found.values(), keys or found, strict=True))
        lost = unreachable(self.module, Interpreter(context).can_run)
        if layer := needing_ranges(lost):
            raise refusal(layer, lost)
        cut_off(lost)
        self.stack_sizes = list(map(stack_size, self.module.graphs))
        self.threads = threading.local()

    def __call__(self, task: _Task) -> Statistics:
        total, graph = Statistics(), self.module.graphs[task.graph]
        state = State() if task.is_stream else None
        for chunk in _chunks(task.samples, self.stack_sizes[task.graph]):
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
                statistics.tensors[key].observe(stack, histogram=self.histograms)

        if not hasattr(self.threads, "interpreter"):
            self.threads.interpreter = Interpreter(self.context)
        self.threads.interpreter.run_stacked(graph, samples, observe, state=state)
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


def _chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk
