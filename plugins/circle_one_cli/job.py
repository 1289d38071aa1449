"""Runs the commands that a driver has come to."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import re
import shlex
import sys
from typing import Any, TextIO

from circle_core import atomic_output

Command = list[str]
"""The name of one of this package's programs, and its arguments."""


class Job:
    """Commands that run in this process, one after the other, and are logged beside the output."""

    def __init__(self, commands: list[Command], output: str, verbose: bool) -> None:
        self.commands = [[name, *["--verbose"] * verbose, *words] for name, *words in commands]
        self.output = output

    def run(self) -> None:
        log = io.StringIO()
        for program, *words in self.commands:
            print(shlex.join([program, *words]), file=log)
            module = importlib.import_module(f".{program.replace('-', '_')}", __package__)
            with (
                contextlib.redirect_stdout(_Tee(sys.stdout, log)),
                contextlib.redirect_stderr(_Tee(sys.stderr, log)),
            ):
                status = module.main(words)
            if status:
                sys.exit(status)
        if os.path.isfile(self.output) and not self.output.startswith("/dev/"):
            without_progress = re.sub(r"(?m)^.*\r(\x1b\[K)?", "", log.getvalue())
            with atomic_output(f"{self.output}.log") as file:
                file.write(without_progress.encode(errors="surrogateescape"))


class _Tee:
    def __init__(self, stream: TextIO, log: TextIO) -> None:
        self._stream, self._log = stream, log

    def write(self, text: str) -> int:
        self._log.write(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
