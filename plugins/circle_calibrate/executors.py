"""The executors that `--workers` and `--scheduler` stand for."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from functools import partial
from typing import Any, TypeVar

from circle_core import CircleError, UsageError, import_extra

T = TypeVar("T")

_THREAD_LIMITS = "OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"
_CONNECT_SECONDS, _WATCH_SECONDS = 10, 2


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
        super().__init__(count, multiprocessing.get_context("spawn"), _begin_worker, (scratch,))
        self._scratch = scratch

    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> Future[T]:
        with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as file:
            pickle.dump(partial(function, *arguments, **named), file, pickle.HIGHEST_PROTOCOL)
        return super().submit(_run_task, file.name)


def _begin_worker(scratch: str) -> None:
    def end_with_parent() -> None:
        """A parent that is killed tells nobody, and leaves its files."""
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    threading.Thread(target=end_with_parent, daemon=True).start()


def _run_task(path: str) -> Any:
    with open(path, "rb") as file:
        task = pickle.load(file)  # from the pool's private folder
    os.unlink(path)
    return task()


@contextlib.contextmanager
def _cluster(address: str) -> Iterator[tuple[Executor, int]]:
    distributed = import_extra("distributed", "--scheduler", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CircleError(f"cannot reach the Dask scheduler {address}: {error}") from error
    with client, _telling_of_waits(client, address):
        try:
            client.wait_for_workers(1)
            # Pure tasks would be hashed, model and all, and equal ones would count once.
            yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)
        except distributed.KilledWorker as error:
            raise BrokenExecutor from error


@contextlib.contextmanager
def _telling_of_waits(client: Any, address: str) -> Iterator[None]:
    """A cluster without workers may be about to grow, so the run waits, and says why."""
    ended = threading.Event()

    def watch() -> None:
        had_workers = True
        with contextlib.suppress(OSError):  # the tasks report a scheduler that has gone
            while not ended.is_set():
                has_workers = bool(client.nthreads())
                if had_workers and not has_workers:
                    message = f"waiting for a worker to join the Dask scheduler {address}"
                    print(message, file=sys.stderr, flush=True)
                had_workers = has_workers
                ended.wait(_WATCH_SECONDS)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join(_CONNECT_SECONDS)
