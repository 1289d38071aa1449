"""The executors that `--workers` and `--scheduler` stand for."""

from __future__ import annotations

import contextlib
import importlib
import multiprocessing
import os
import pickle
import signal
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

from circle_core import CircleError, UsageError

T = TypeVar("T")

_THREAD_LIMITS = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
_CONNECT_SECONDS = 10


@contextlib.contextmanager
def open_executor(workers: int | Executor, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """An executor and its number of workers. One that the caller gave stays open afterwards."""
    try:
        if isinstance(workers, Executor):
            yield workers, os.cpu_count() or 1
        elif scheduler is not None:
            with _cluster(scheduler) as opened:
                yield opened
        else:
            with _processes(workers) as pool:
                yield pool, workers
    except BrokenExecutor as error:
        raise CircleError("a calibration worker died; it may have run out of memory") from error


@contextlib.contextmanager
def _processes(count: int) -> Iterator[Executor]:
    if count < 1:
        raise UsageError(f"--workers must be at least 1, not {count}")
    # Each worker would otherwise start a BLAS thread for every core. Only a new interpreter, not a
    # fork, reads these variables.
    limits = dict.fromkeys(set(_THREAD_LIMITS) - set(os.environ), "1")
    os.environ.update(limits)
    try:
        with tempfile.TemporaryDirectory() as scratch, _LocalPool(count, scratch) as pool:
            yield pool
    finally:
        for name in limits:
            del os.environ[name]


class _LocalPool(ProcessPoolExecutor):
    """Hands its tasks over in files, which for megabytes of samples beats a pipe."""

    def __init__(self, count: int, scratch: str) -> None:
        ignore_interrupt = signal.SIGINT, signal.SIG_IGN  # Ctrl-C is the parent's to report
        super().__init__(
            count, multiprocessing.get_context("spawn"), signal.signal, ignore_interrupt
        )
        self._scratch = scratch

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as file:
            pickle.dump(partial(function, *arguments, **named), file, pickle.HIGHEST_PROTOCOL)
        return super().submit(_run_task, file.name)


def _run_task(path: str) -> Any:
    with open(path, "rb") as file:
        task = pickle.load(file)  # from the pool's private folder
    os.unlink(path)
    return task()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        distributed = importlib.import_module("distributed")
    except ImportError:
        raise CircleError('--scheduler needs Dask: in a clone, run pip install ".[dask]"') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CircleError(f"cannot reach the Dask scheduler {address}: {error}") from error
    with client:
        try:
            # Pure tasks would be hashed, model and all, and equal ones would count once.
            yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)
        except distributed.KilledWorker as error:
            raise BrokenExecutor from error
