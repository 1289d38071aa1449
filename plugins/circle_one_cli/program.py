"""What the counterparts of ONE's C++ programs share: exit codes, and reading and writing a model."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from circle_core import (
    CircleError,
    ModelError,
    Module,
    Pipeline,
    Report,
    UsageError,
    load,
    printable,
    run_command,
    save,
)

from .arguments import Parser
from .origins import tracing_origins

FAILURE = 255


class BadModel(CircleError):
    """The input is missing, unreadable or invalid: the one failure for which ONE exits with 1."""


def _exit_status(error: CircleError) -> int:
    return 1 if isinstance(error, BadModel) else FAILURE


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


def read_circle(path: str) -> Module:
    try:
        module = load(path)
    except CircleError as error:
        raise BadModel(*error.lines) from error
    if module.format != ".circle":
        raise BadModel(f"{path}: not a Circle model but TFLite; use tflite2circle first")
    return module


def require_valid(module: Module, path: str) -> None:
    """Refuses operands and options that don't fit their operator, which only inference finds."""
    try:
        Pipeline(plugins="inference").run(module.copy())
    except ModelError as error:
        raise BadModel(f"{path}: {error}") from error


@contextlib.contextmanager
def reading(path: str) -> Iterator[Module]:
    """Gives the model. If the block fails, finds out whether it was invalid from the start."""
    module = read_circle(path)
    try:
        yield module
    except ModelError:
        if os.path.isfile(path):  # a pipe cannot be read again
            require_valid(read_circle(path), path)
        raise


def write_circle(arguments: argparse.Namespace, module: Module, path: str) -> None:
    """Writes Circle whatever the path's suffix, as ONE does."""
    save(module, path, format=".circle", warn=lambda message: warn(arguments, message))


@contextlib.contextmanager
def editing(arguments: argparse.Namespace, source: str, output: str) -> Iterator[Module]:
    """Gives the model in `source`, and writes it to `output` if the block ends without an error."""
    traced = getattr(arguments, "generate_profile_data", False)
    with reading(source) as module, tracing_origins(module) if traced else contextlib.nullcontext():
        yield module
    write_circle(arguments, module, output)


def run_pipeline(arguments: argparse.Namespace, pipeline: Pipeline, module: Module) -> Report:
    """Changes `module`. Prints warnings, and with `--verbose` what was done."""
    return _shown(arguments, pipeline.run(module, progress=sys.stderr.isatty()))


def import_model(
    arguments: argparse.Namespace,
    source: str,
    output: str,
    options: Mapping[str, object],
    passes: Sequence[str] = (),
) -> None:
    """Writes a foreign model as Circle. As in ONE, it stays float and has only TFLite's operators."""
    if os.path.realpath(source) == os.path.realpath(output):
        raise UsageError(f"the output would replace {source}")
    pipeline = Pipeline(
        plugins="default", passes=passes, target="litert", skip="trained", options=options
    )
    module, report = pipeline.run_file(source)
    _shown(arguments, report)
    write_circle(arguments, module, output)


def _shown(arguments: argparse.Namespace, report: Report) -> Report:
    for warning in report.warnings:
        warn(arguments, warning)
    if arguments.verbose:
        print(*map(printable, report.lines(timed=True)), sep="\n", file=sys.stderr)
    return report


def warn(arguments: argparse.Namespace, message: str) -> None:
    if not getattr(arguments, "mute_warnings", False):
        print(f"{arguments.program}: warning: {printable(message)}", file=sys.stderr)
