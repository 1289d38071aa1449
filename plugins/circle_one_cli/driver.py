"""ONE's drivers. Each merges its flags with a config file, and comes to a list of commands."""

from __future__ import annotations

import contextlib
import importlib
import io
import os
import re
import shlex
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, TextIO

from circle_core import CircleError, UsageError, atomic_output, unknown

from .arguments import Parser
from .config import Settings, is_on, read_config, section
from .program import FAILURE, run_program, warn

Command = list[str]
"""The name of one of this package's programs, and its arguments."""

_NOT_SETTINGS = ("--help", "--version", "--config")


class StepFailed(CircleError):
    """A program has failed, and said why. Its exit status becomes ours."""

    def __init__(self, program: str, status: int) -> None:
        super().__init__(f"{program} ended with exit status {status}")
        self.exit_status = status


def exit_status(error: CircleError) -> int:
    return error.exit_status if isinstance(error, UsageError | StepFailed) else FAILURE


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="circle-run-") as folder:
        yield Path(folder)


class Driver:
    """A command such as `one-optimize`. Its docstring is its help."""

    name: ClassVar[str]
    refuses_unknown_keys: ClassVar[bool] = False

    def __init__(self) -> None:
        self.parser = Parser(self.name, self.__doc__ or "", version_flags=("-v", "--version"))
        self.parser.usage = "%(prog)s -i INPUT_PATH -o OUTPUT_PATH [flags]"
        add = self.parser.add_argument
        add("-i", "--input_path", help="the model to read")
        add("-o", "--output_path", help="the model to write")
        add("-C", "--config", metavar="FILE", help=f"take settings from its section [{self.name}]")
        add("-S", "--section", help="ignored")

    def commands(self, arguments: Namespace, scratch: Path) -> list[Command]:
        """What to run. This refuses flags that don't fit each other, and runs nothing."""
        raise NotImplementedError

    def defaults(self, arguments: Namespace) -> Settings:
        """Settings that yield to those of the file."""
        return {}

    def main(self, argv: Sequence[str] | None) -> int:
        words = list(sys.argv[1:] if argv is None else argv)

        def body(given: Namespace) -> None:
            path = given.config
            settings = section(read_config(path), self.name, path) if path else {}
            with scratch_folder() as scratch:
                self.prepare(words, settings, scratch).run()

        return run_program(self.parser, body, words, exit_status=exit_status)

    def prepare(self, words: Sequence[str], settings: Settings, scratch: Path) -> Job:
        """The command line wins over the settings; a repeatable flag gets the values of both."""
        given = self.parser.parse(words)
        given.program = self.name
        single: list[str] = []
        repeatable: list[str] = []
        for key, value in {**self.defaults(given), **settings}.items():
            flag = f"--{key}"
            action = None if flag in _NOT_SETTINGS else self.parser.flags.get(flag)
            if action is None:
                self._reject_key(given, key)
            elif action.nargs == 0:
                single += [flag] * is_on(key, value)
            elif value:
                (repeatable if action.default == [] else single).extend((flag, value))
        arguments = self.parser.parse([*single, *words, *repeatable])
        for flag, path in (("-i", "input_path"), ("-o", "output_path")):
            if not getattr(arguments, path):
                raise UsageError(f"{path} is required: give {flag}, or set it in [{self.name}]")
        return Job(self.commands(arguments, scratch), arguments.output_path, arguments.verbose)

    def _reject_key(self, arguments: Namespace, key: str) -> None:
        keys = [flag[2:] for flag in self.parser.flags.keys() - _NOT_SETTINGS if flag[1] == "-"]
        error = unknown(f"key of [{self.name}]", key, keys)
        if self.refuses_unknown_keys:
            raise error
        warn(arguments, f"ignored: {error}")


def forwarded(arguments: Namespace, *names: str) -> list[str]:
    """Those of these flags that were given, for a program that has flags of the same names."""
    words = []
    for name in names:
        held = getattr(arguments, name.replace("-", "_"))
        if held is not None and held is not False:
            words += [f"--{name}"] if held is True else [f"--{name}", str(held)]
    return words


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
                raise StepFailed(program, status)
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
