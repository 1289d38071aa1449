"""Spreads work over the cores, in such a way that their number cannot change a result.

BLAS sums in another order when it splits a product between threads, and it would leave the cores
idle during all other kernels. So each product gets one thread, and each core gets whole samples.
"""

from __future__ import annotations

import contextlib
import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 8
"""Each holds a sample's activations, and all wait for Python's lock between two kernels."""
_RECYCLED_BYTES = 30 << 20
"""Just under the most that glibc lets its threshold for mapping memory grow to."""


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, on as many threads as BLAS would take. They may share one `Interpreter`.

    Only the calling thread reads `items`, and only a few ahead. Calls within `function` use no
    further threads.
    """
    with one_blas_thread() as cores:
        threads = min(cores, _MAX_THREADS)
        if threads == 1:
            yield from map(function, items)
        else:
            with ThreadPoolExecutor(threads) as pool:
                yield from in_order(pool, function, items, ahead=threads)


def in_order(
    executor: Executor, function: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """Unlike `executor.map`, it reads only so far ahead."""
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(executor.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


@contextlib.contextmanager
def one_blas_thread() -> Iterator[int]:
    """Holds BLAS to one thread, and gives the number that it had."""
    _recycle_large_arrays()
    counts = [library["num_threads"] for library in _blas().info()]
    with _blas().limit(limits=1):
        yield max(counts, default=os.cpu_count() or 1)


@functools.cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@functools.cache
def _recycle_large_arrays() -> None:
    """Once it has freed a block this large, glibc reuses smaller ones and spares their page faults."""
    np.empty(_RECYCLED_BYTES, np.uint8)
