"""ONE's own programs, which take the steps that circle-run cannot."""

from __future__ import annotations

import contextlib
import io
import os
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from circle_core import CircleError


class ProgramFailed(CircleError):
    """One of ONE's own programs has failed. Its exit status becomes ours."""

    def __init__(self, program: str, status: int) -> None:
        super().__init__(f"{program} ended with exit status {status}")
        self.exit_status = status


def ones_program(name: str) -> str | None:
    """The first of that name on the PATH that is not a launcher of this package."""
    found = (shutil.which(name, path=folder) for folder in os.get_exec_path())
    return next((program for program in found if program and not _is_ours(program)), None)


def _is_ours(program: str) -> bool:
    try:
        return b"from circle_one_cli." in Path(program).read_bytes()
    except OSError:
        return False


def call(command: list[str]) -> None:
    sys.stdout.flush()
    try:
        status = subprocess.call(command)
    except OSError as error:
        raise CircleError(f"cannot run {command[0]}: {error.strerror}") from error
    if status:
        raise ProgramFailed(Path(command[0]).name, status if status > 0 else 128 - status)


def try_first(ours: Callable[[], int], command: list[str]) -> None:
    """Calls ONE's `command` if `ours` gives a status of failure, and says why."""
    with contextlib.redirect_stderr(io.StringIO()) as said:
        has_failed = ours()
    if has_failed:
        print(f"note: {command[0]} takes this step, since circle-run says:", file=sys.stderr)
    sys.stderr.write(said.getvalue().replace(": error: ", ": ", 1))
    if has_failed:
        call(command)
