"""Reading a model, running a pipeline on it and writing it, as ONE's programs do."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from circle_core import (
    CircleError,
    ModelError,
    Module,
    Pipeline,
    Registry,
    Report,
    UsageError,
    load,
    printable,
    save,
)

from .origins import tracing_origins
from .program import BadModel, warn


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
    front_end: str,
    options: Mapping[str, object],
    passes: Sequence[str] = (),
) -> None:
    """Writes a foreign model as Circle. As in ONE, it stays float and has only TFLite's operators."""
    source, output = arguments.source, arguments.circle
    suffixes = tuple(each.suffix for each in Registry.default().ask(front_end, "circle_formats"))
    if os.path.isfile(source) and not source.lower().endswith(suffixes):
        raise UsageError(f"{source}: its name should end in {suffixes[0]}, which tells its format")
    pipeline = Pipeline(
        plugins="default", passes=passes, target="litert", skip="trained", options=options
    )
    module, report = pipeline.run_file(source)
    for path in source, *report.facts.get("weight_files", ()):
        if os.path.realpath(path) == os.path.realpath(output):
            raise UsageError(f"the output would replace {path}")
    _shown(arguments, report)
    write_circle(arguments, module, output)


def _shown(arguments: argparse.Namespace, report: Report) -> Report:
    for warning in report.warnings:
        warn(arguments, warning)
    if arguments.verbose:
        print(*map(printable, report.lines(timed=True)), sep="\n", file=sys.stderr)
    return report
