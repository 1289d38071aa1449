"""Runs the samples through a model, in this process or on an executor, and gathers statistics."""

from __future__ import annotations

import functools
import itertools
import pickle
from collections import deque
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from circle_core import Array, Context, Module, NotStatic, Value
from circle_interpreter.api import Interpreter, stack_size

from .data import Sample
from .statistics import Statistics, activations

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")

_STACKS_IN_A_TASK = 8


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
        context: Gives the kernels and shows progress. Other processes need its plugins installed.
        tasks_ahead: How many tasks the executor holds at a time. This bounds the memory, and should
            be at least its number of workers.
    """
    context = context or Context.standalone()
    observer = _Observer(module, context, histograms)
    samples = context.progress(samples, "calibrating")
    if executor is None:
        return observer(samples)

    total = Statistics()
    pending: deque[Future[Statistics]] = deque()
    try:
        for task in _chunks(samples, observer.stack_size * _STACKS_IN_A_TASK):
            pending.append(executor.submit(observer, task))
            if len(pending) > tasks_ahead:
                total.merge(pending.popleft().result())
        while pending:
            total.merge(pending.popleft().result())
    finally:
        for future in pending:
            future.cancel()
    return total


class _Observer:
    """A function from samples to their statistics, which can be sent to another process."""

    def __init__(self, module: Module, context: Context, histograms: bool) -> None:
        self.module, self.context, self.histograms = module, context, histograms
        self.keys = {value: key for key, value in activations(module).items()}
        self.stack_size = stack_size(module.main)

    def __call__(self, samples: Iterable[Sample]) -> Statistics:
        total, interpreter = Statistics(), Interpreter(self.context)
        for chunk in _chunks(samples, self.stack_size):
            try:
                total.merge(self._run(interpreter, chunk))
            except NotStatic:  # some shape differs between these samples
                for sample in chunk:
                    total.merge(self._run(interpreter, [sample]))
        return total

    def _run(self, interpreter: Interpreter, samples: list[Sample]) -> Statistics:
        statistics, graph = Statistics(len(samples)), self.module.main

        def observe(value: Value, stack: Array) -> None:
            if key := self.keys.get(value):
                statistics.tensors[key].observe(stack, histogram=self.histograms)

        interpreter.run_stacked(graph, samples, observe)
        return statistics

    @functools.cached_property
    def _state(self) -> bytes:
        # The keys go along, because writing a model may rename values.
        return pickle.dumps(
            (self.module, list(self.keys.values()), self.histograms, self.context.plugins)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._state,)


@functools.lru_cache(maxsize=1)
def _restored(state: bytes) -> _Observer:
    """A worker reads the model once, however many tasks bring it."""
    module, keys, histograms, plugins = pickle.loads(state)
    context = Context.standalone()
    context.plugins = [name for name in plugins if name in context.plugins]
    observer = _Observer(module, context, histograms)
    observer.keys = dict(zip(observer.keys, keys, strict=True))
    return observer


def _chunks(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk
