"""The errors that users see as one line, and the helpers that word them."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from typing import Any


class CircleError(Exception):
    """A failure whose message is all that the user needs. Commands exit with `exit_status`.

    Further arguments are details, such as each of several faults, and get a line each.
    """

    exit_status = 1

    def __str__(self) -> str:
        return "\n  ".join(self.lines)

    @property
    def lines(self) -> list[str]:
        """The message, and then each detail or hint."""
        return list(map(str, self.args)) or [type(self).__name__]


class ModelError(CircleError):
    """The model is damaged or inconsistent, or cannot be expressed as asked."""


class UsageError(CircleError):
    """The command line or the pipeline asks for something that doesn't exist."""

    exit_status = 2


class PluginError(CircleError):
    """Plugins don't fit together, or one of them failed."""


class NotStatic(CircleError):
    """Data or a dimension was asked for that is known only at run time.

    A rewrite that lets this escape declines, and a shape rule leaves the file's word standing.
    """


def unknown(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """The error for a name that is not among `choices`, with the nearest of them."""
    from difflib import get_close_matches

    known = sorted(choices)
    if close := get_close_matches(name, known, n=1):
        return UsageError(f"unknown {kind} {name!r}; did you mean {close[0]!r}?")
    listed = f"; choose from {', '.join(known)}" if 0 < len(known) <= 20 else ""
    return UsageError(f"unknown {kind} {name!r}{listed}")


def import_extra(module: str, needed_by: str, extra: str) -> Any:
    """Imports a module that comes with one of circle-run's extras, or says how to install that."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise CircleError(
            f'{needed_by} needs {module}: in a clone, run pip install ".[{extra}]"'
        ) from error


def first_few(items: Sequence[str], count: int = 3) -> str:
    """A list for a message, such as `a, b, c and 5 more`."""
    rest = f" and {len(items) - count:,} more" if items[count:] else ""
    return ", ".join(items[:count]) + rest


def printable(text: str) -> str:
    """Escapes control characters and undecodable bytes, which names from a model may hold."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
