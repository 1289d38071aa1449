"""A line of progress on the terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sized
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

_INTERVAL = 0.2
_WIDTH = 20
_CLEAR = "\r\033[K"


def with_progress(items: Iterable[T], label: str, total: int | None) -> Iterator[T]:
    if total is None and isinstance(items, Sized):
        total = len(items)
    shown = monotonic()
    try:
        for done, item in enumerate(items):
            if monotonic() - shown > _INTERVAL:
                shown = monotonic()
                bar = (
                    f"[{'#' * (_WIDTH * done // total):<{_WIDTH}}] {done}/{total}"
                    if total
                    else done
                )
                print(f"{_CLEAR}{label} {bar}", end="", file=sys.stderr, flush=True)
            yield item
    finally:
        print(_CLEAR, end="", file=sys.stderr, flush=True)
