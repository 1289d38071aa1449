"""The command `circle-run`: a thin layer over `Pipeline`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from .._errors import UsageError, printable, unknown
from .._files.output import is_standard_output
from .._plugins.registry import Registry
from .._plugins.scope import Scope
from .._run.pipeline import Pipeline
from .command import run_command

PROGRAM = "circle-run"
_OPTION = "option:"
"""Keeps the plugins' options apart from our own among the parsed arguments."""
_NEWER_SWITCHES = {"--verify-each": "verify the model after each step, to find a faulty pass"}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    return run_command(
        PROGRAM, lambda: _main(words), verbose=not {"-v", "--verbose"}.isdisjoint(words)
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {PROGRAM} --help)")


def _parser(scope: Scope | None) -> argparse.ArgumentParser:
    parser = _Parser(
        prog=PROGRAM,
        usage="%(prog)s INPUT [-o OUTPUT] [options]",
        description="Optimises and quantizes Circle and TFLite models.",
        allow_abbrev=False,
        add_help=scope is not None,
    )
    parser.set_defaults(verify_each=False)
    add = parser.add_argument
    add("input", nargs="?", metavar="INPUT", help="a .circle or .tflite model")
    add("-o", "--output", help="where to write it; the extension picks the format")
    add("--version", action="store_true", help="print the version")

    add = parser.add_argument_group("what to run").add_argument
    names: dict[str, Any] = {"action": "append", "metavar": "A,B"}
    add("--plugins", **names, help="just these and what they require; also: default, none")
    add("--passes", **names, help="just these passes")
    add("--skip", **names, help="leave these passes or plugins out")
    add("--target", metavar="NAME", help="the runtime to optimise for (default: by the extension)")
    add("--pipeline", metavar="FILE", help="the same choices from a TOML file; flags override it")
    add("--save-pipeline", metavar="FILE", help="write the choices of this run to such a file")

    add = parser.add_argument_group("what to show").add_argument
    add("--plan", action="store_true", help="the order of the passes and why; runs nothing")
    add("--list", action="store_true", help="the installed plugins, passes and targets")
    add("--print", action="store_true", help="the resulting graph, as text")
    add("--explain", **names, help="why these rewrites left each near match")
    add("--dump", metavar="FOLDER", help="write the graph after each step there, as text")
    add("--max-changes", type=int, metavar="N", help="stop after the first N changes")
    add("--json", action="store_true", help="the summary as JSON")
    add("-q", "--quiet", action="store_true", help="no summary")
    add("-v", "--verbose", action="store_true", help="the time of each pass, and tracebacks")

    if scope:
        _add_plugins_options(parser, scope)
    return parser


def _add_plugins_options(parser: argparse.ArgumentParser, scope: Scope) -> None:
    """The first to claim a flag has it. Our newer flags give way to a plugin that the run names."""
    add = parser.add_argument_group("options of plugins").add_argument
    registry = scope.registry

    def add_options(*, named: bool) -> None:
        for key, (plugin, option) in scope.options.items():
            if (plugin in scope.named and not registry.entries[plugin].is_builtin) != named:
                continue
            shape: dict[str, Any] = {"action": "store_const", "const": True}
            if option.type is not bool:
                shape = {
                    "metavar": option.metavar or "|".join(option.choices) or option.name.upper()
                }
            flag = f"--{plugin}:{option.flag[2:]}"
            is_free = key == option.name and option.flag not in parser._option_string_actions
            shape["dest"] = _OPTION + key
            add(option.flag if is_free else flag, help=option.help.replace("%", "%%"), **shape)
            if is_free:
                add(flag, help=argparse.SUPPRESS, **shape)

    add_options(named=True)
    for flag, meaning in _NEWER_SWITCHES.items():
        if flag not in parser._option_string_actions:
            parser.add_argument(flag, action="store_true", help=meaning)
    add_options(named=False)


def _parse(words: list[str], registry: Registry) -> argparse.Namespace:
    # Which plugin a flag belongs to depends on the plugins that the other flags name.
    request, _ = _parser(None).parse_known_args(words)
    parser = _parser(registry._scope(_pipeline(request)))
    arguments, rest = parser.parse_known_args(words)
    for word in rest:
        if word.startswith("-"):
            raise unknown("flag", word.partition("=")[0], parser._option_string_actions)
    if rest:
        raise UsageError(
            f"one model at a time: {rest[0]!r} is one too many; name the output with -o"
        )
    return arguments


def _pipeline(arguments: argparse.Namespace) -> Pipeline:
    base = Pipeline.load(arguments.pipeline) if arguments.pipeline else Pipeline()
    given = {name: held for name, held in vars(arguments).items() if held is not None}
    return base.replace(
        **{name: given[name] for name in ("plugins", "passes", "target") if name in given},
        skip=[*base.skip, *given.get("skip", ())],
        options={name.removeprefix(_OPTION): given[name] for name in given if _OPTION in name},
    )


def _main(words: list[str]) -> None:
    registry = Registry.default()
    try:
        _dispatch(_parse(words, registry), registry)
    except UsageError:
        _warn(registry.warnings)  # what is unknown may belong to a plugin that is broken
        raise


def _dispatch(arguments: argparse.Namespace, registry: Registry) -> None:
    pipeline = _pipeline(arguments)
    if arguments.version:
        from importlib.metadata import version

        print(PROGRAM, version("circle-run"))
        return
    if arguments.list or arguments.plan:
        from .listings import list_lines, plan_lines

        target = pipeline.pinned(arguments.output or arguments.input or "").target
        steps = pipeline.replace(target=target).plan() if arguments.plan else ()
        print(*(plan_lines(steps) if arguments.plan else list_lines(registry)), sep="\n")
        _warn(registry.warnings)
    elif arguments.input is None:
        raise UsageError(f"name a model to read (see {PROGRAM} --help)")
    else:
        _run(pipeline, arguments)
    if arguments.save_pipeline:
        pipeline.pinned(arguments.output or arguments.input or "").save(arguments.save_pipeline)


def _run(pipeline: Pipeline, arguments: argparse.Namespace) -> None:
    output = arguments.output
    out = sys.stderr if output and is_standard_output(output) else sys.stdout
    module, report = pipeline.run_file(
        arguments.input,
        output,
        explain=arguments.explain or (),
        dump=arguments.dump,
        max_changes=arguments.max_changes,
        verify_each=arguments.verify_each,
        progress=sys.stderr.isatty() and not arguments.quiet,
    )
    _warn(report.warnings)
    if arguments.print:
        print(module, file=out)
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
