"""The command `circle-run`: a thin layer over `Pipeline`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from .._errors import UsageError, printable
from .._files.output import is_standard_output
from .._files.run_files import RunFiles
from .._plugins.registry import Registry
from .._run.outputs import MODEL, claim_options, save_pipeline_file
from .._run.pipeline import Pipeline
from .arguments import PROGRAM, parse_arguments, parse_own_flags, pipeline_of
from .command import run_command


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    return run_command(
        PROGRAM, lambda: _main(words), verbose=not {"-v", "--verbose"}.isdisjoint(words)
    )


def _main(words: list[str]) -> None:
    registry = Registry.default()
    try:
        arguments, rest = parse_own_flags(words)
        request = pipeline_of(arguments)
        registry = request._registry(registry)
        if rest:
            arguments = parse_arguments(words, registry._scope(request))
            request = pipeline_of(arguments)
        _dispatch(request, arguments, registry)
    except UsageError:
        _warn(registry.warnings)  # what is unknown may belong to a plugin that is broken
        raise


def _dispatch(pipeline: Pipeline, arguments: argparse.Namespace, registry: Registry) -> None:
    if arguments.version:
        from importlib.metadata import version

        print(PROGRAM, version("circle-run"))
    elif arguments.list or arguments.plan:
        _show(pipeline, arguments, registry)
    elif arguments.input is None:
        raise UsageError(f"name a model to read (see {PROGRAM} --help)")
    else:
        _run(pipeline, arguments, registry)


def _show(pipeline: Pipeline, arguments: argparse.Namespace, registry: Registry) -> None:
    from .listings import list_lines, plan_lines

    pinned = pipeline.pinned(arguments.output or arguments.input or "", registry=registry)
    if arguments.plan:
        lines = plan_lines(pipeline.replace(target=pinned.target).plan(registry=registry))
    else:
        lines = list_lines(registry)
    print(*lines, sep="\n")
    _warn(registry.warnings)
    if arguments.save_pipeline:
        files = RunFiles()
        files.add_input(arguments.input or "", MODEL)
        claim_options(files, registry._scope(pipeline), passes=set())
        save_pipeline_file(files, pinned, arguments.save_pipeline)


def _run(pipeline: Pipeline, arguments: argparse.Namespace, registry: Registry) -> None:
    output = arguments.output
    out = sys.stderr if output and is_standard_output(output) else sys.stdout
    module, report = pipeline.run_file(
        arguments.input,
        output,
        registry=registry,
        save_pipeline=arguments.save_pipeline,
        explain=arguments.explain or (),
        dump=arguments.dump,
        max_changes=arguments.max_changes,
        verify_each=arguments.verify_each,
        progress=sys.stderr.isatty() and not arguments.quiet,
    )
    _warn(report.warnings)
    if arguments.print:
        from .._ir.text import module_text

        print(module_text(module, short=True), file=out)
    if arguments.json:
        import json

        print(json.dumps(report.as_dict(), indent=2), file=out)
    elif not arguments.quiet:
        lines = report.lines(timed=arguments.verbose)
        if output is None and report.changes:
            lines.append("nothing was written: name an output with -o")
        print(*map(printable, lines), sep="\n", file=out)


def _warn(warnings: Sequence[str]) -> None:
    for warning in warnings:
        print(f"{PROGRAM}: warning: {printable(warning)}", file=sys.stderr)
