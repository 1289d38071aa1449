"""What the counterparts of ONE's C++ programs share: exit codes, warnings and flags."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from circle_core import (
    CircleError,
    UsageError,
    printable,
    run_command,
)

from .arguments import Parser

FAILURE = 255


class BadModel(CircleError):
    """The input is missing, unreadable or invalid: the one failure for which ONE exits with 1."""


def _exit_status(error: CircleError) -> int:
    return 1 if isinstance(error, BadModel) else FAILURE


def always_255(error: CircleError) -> int:
    """The exit status of the programs that don't tell one failure from another."""
    return FAILURE


def run_program(
    parser: Parser,
    body: Callable[[argparse.Namespace], None],
    argv: Sequence[str] | None,
    *,
    exit_status: Callable[[CircleError], int] = _exit_status,
) -> int:
    """Parses the command line, runs `body` on it, and returns the exit status."""
    words = list(sys.argv[1:] if argv is None else argv)

    def parse_and_run() -> None:
        try:
            arguments = parser.parse(words)
        except UsageError:
            parser.print_usage()
            raise
        arguments.program = parser.prog
        body(arguments)

    verbose = not {"-V", "--verbose"}.isdisjoint(words)
    try:
        return run_command(parser.prog, parse_and_run, verbose=verbose, exit_status=exit_status)
    except SystemExit as end:  # after --help, or after an inner program that has said why it failed
        return int(end.code or 0)


def add_profile_switch(parser: Parser, *short_flags: str) -> None:
    parser.add_switch(
        *short_flags,
        "--generate_profile_data",
        help="record which original operators each operator stands for",
    )


def read_bytes(path: str | Path) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise CircleError(f"cannot read {path}: {error.strerror}") from error


def warn(arguments: argparse.Namespace, message: str) -> None:
    if not getattr(arguments, "mute_warnings", False):
        print(f"{arguments.program}: warning: {printable(message)}", file=sys.stderr)
