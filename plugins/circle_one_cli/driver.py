"""ONE's drivers. Each merges its flags with a config file, and comes to a list of commands."""

from __future__ import annotations

import contextlib
import sys
import tempfile
from argparse import Action, Namespace
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from circle_core import CircleError, UsageError, run_command, unknown

from .arguments import Parser
from .config import Config, Settings, is_on
from .handover import ProgramFailed, ones_program, try_first
from .job import Command, Job
from .program import FAILURE, run_program, warn


def exit_status(error: CircleError) -> int:
    return error.exit_status if isinstance(error, UsageError | ProgramFailed) else FAILURE


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="circle-run-") as folder:
        yield Path(folder)


class Driver:
    """A command such as `one-optimize`. Its docstring is its help."""

    name: ClassVar[str]
    refuses_unknown_keys: ClassVar[bool] = False
    can_hand_over: ClassVar[bool] = False
    """Whether ONE's program of that name does more, and so gets the steps that this one cannot do."""

    def __init__(self) -> None:
        self.fallback = ones_program(self.name) if self.can_hand_over else None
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
        if self.fallback:
            return run_command(
                self.name, partial(self.run_or_hand_over, words), exit_status=exit_status
            )
        return self._run(words)

    def run_or_hand_over(self, words: list[str]) -> None:
        assert self.fallback is not None
        try_first(partial(self._run, words), [self.fallback, *words])

    def _run(self, words: list[str]) -> int:
        def body(given: Namespace) -> None:
            settings = Config(given.config).settings(self.name) if given.config else {}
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
            action = self._keys.get(key)
            if action is None:
                self._reject_key(given, key)
            elif action.nargs == 0:
                single += flag(key, is_on(key, value))
            elif value:
                (repeatable if action.default == [] else single).extend(flag(key, value))
        arguments = self.parser.parse([*single, *words, *repeatable])
        for short, path in (("-i", "input_path"), ("-o", "output_path")):
            if not getattr(arguments, path):
                raise UsageError(f"{path} is required: give {short}, or set it in [{self.name}]")
        return Job(self.commands(arguments, scratch), arguments.output_path, arguments.verbose)

    @cached_property
    def _keys(self) -> dict[str, Action]:
        """A file's keys are the long flags."""
        return {
            name.removeprefix("--"): action
            for name, action in self.parser.flags.items()
            if name.startswith("--") and name not in ("--help", "--version", "--config")
        }

    def _reject_key(self, arguments: Namespace, key: str) -> None:
        error = unknown(f"key of [{self.name}]", key, self._keys)
        if self.refuses_unknown_keys or self.fallback:
            raise error
        warn(arguments, f"ignored: {error}")


def flag(name: str, value: object) -> list[str]:
    """The words that say this on a command line; none for what is absent or switched off."""
    if value is None or value is False:
        return []
    return [f"--{name}"] if value is True else [f"--{name}", str(value)]


def forwarded(arguments: Namespace, *names: str) -> list[str]:
    """These flags as they were given, for a program that has flags of the same names."""
    given = {name: getattr(arguments, name.replace("-", "_")) for name in names}
    return [word for name, value in given.items() for word in flag(name, value)]
