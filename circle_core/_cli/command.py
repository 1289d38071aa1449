"""What every command does alike: errors as one line, an exit status, and a clean interruption."""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from .. import _collector
from .._errors import CircleError, describe, printable

_BROKEN_PIPE = 141
"""What a shell reports after SIGPIPE, a signal that Windows lacks."""


def run_command(
    program: str,
    body: Callable[[], None],
    *,
    verbose: bool = False,
    exit_status: Callable[[CircleError], int] = lambda error: error.exit_status,
) -> int:
    """Runs a command's `body` and returns its exit status. Only `verbose` shows a traceback."""
    try:
        with _as_command():
            body()
            sys.stdout.flush()
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python complains again as it exits
        return _BROKEN_PIPE
    except Exception as error:
        if verbose:
            import traceback

            traceback.print_exc()
        known = _as_known(error)
        first, *rest = map(printable, known.lines)
        print(
            f"{program}: error: {first}", *(f"  {line}" for line in rest), sep="\n", file=sys.stderr
        )
        return exit_status(known)
    return 0


def _as_known(error: Exception) -> CircleError:
    if isinstance(error, CircleError):
        return error
    if isinstance(error, MemoryError):
        return CircleError("out of memory")
    return CircleError(f"internal error, which -v traces: {describe(error)}")


@contextlib.contextmanager
def _as_command() -> Iterator[None]:
    with contextlib.ExitStack() as restore:
        if isinstance(out := sys.stdout, io.TextIOWrapper) and out.errors == "strict":
            # Listings and names hold more than a narrow encoding has, such as cp1252 on Windows.
            out.reconfigure(errors="backslashreplace")
        restore.callback(_collector.resume, _collector.pause())
        atexit.register(gc.freeze)
        if threading.current_thread() is threading.main_thread():
            # Unwinding removes a half-written temporary file, as it does after Ctrl-C.
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            restore.callback(signal.signal, signal.SIGTERM, previous)
        yield
