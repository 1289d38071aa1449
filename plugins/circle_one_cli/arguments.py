"""Command lines in ONE's manner: flags stand anywhere, and a value is always the next word."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from circle_core import UsageError, unknown


class Parser(argparse.ArgumentParser):
    """Has `-h`, `--version` and `-V`. A bad command line is a `UsageError` with "did you mean"."""

    def __init__(
        self, program: str, description: str, *, version_flags: Sequence[str] = ("--version",)
    ) -> None:
        self.flags: dict[str, argparse.Action] = {}
        super().__init__(program, description=description, allow_abbrev=False)
        self.add_argument(*version_flags, action=_PrintVersion, nargs=0, help="print the version")
        self.add_switch("-V", "--verbose", help="say what was done, and show tracebacks")

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        settings["help"] = (settings.get("help") or "").replace("%", "%%")  # no template
        action = super().add_argument(*names, **settings)
        self.flags.update(dict.fromkeys(action.option_strings, action))
        return action

    def add_switch(self, *flags: str, help: str = "") -> None:
        self.add_argument(*flags, action="store_true", help=help)

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)

    def parse(self, words: Sequence[str]) -> argparse.Namespace:
        return self.parse_args(list(self._with_values_attached(iter(words))))

    def _with_values_attached(self, words: Iterator[str]) -> Iterator[str]:
        """Joins each flag to its value, which argparse would take for a flag if it has a dash."""
        for word in words:
            action = self.flags.get(word)
            if action is None and word.startswith("--") and word != "--":
                flag = word.partition("=")[0]
                if flag not in self.flags:
                    raise unknown("flag", flag, self.flags)
            value = next(words, None) if action and action.nargs is None else None
            if value == "--":  # argparse would drop it, and leave the flag without a value
                raise UsageError(f"{word} needs a value")
            yield word if value is None else f"{word}={value}"


class _PrintVersion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"{parser.prog} version {version('circle-run')} (circle-run)")
        parser.exit()
