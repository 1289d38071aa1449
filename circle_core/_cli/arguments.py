"""The flags of `circle-run`, those of the plugins among them."""

from __future__ import annotations

import argparse
from typing import Any, NoReturn

from .._errors import UsageError, unknown
from .._passes.base import Phase
from .._plugins.declarations import Option
from .._plugins.registry import Registry
from .._plugins.scope import Scope
from .._run.pipeline import Pipeline

PROGRAM = "circle-run"
_OPTION = "option:"
"""Keeps the plugins' options apart from our own among the parsed arguments."""

_DESCRIPTION = """\
Optimises and quantizes Circle and TFLite models.

examples:
  %(prog)s model.tflite -o fast.tflite --check
  %(prog)s model.tflite -o int8.tflite --quantize int8 --data samples.npz --target micro
  %(prog)s model.tflite -o part.circle --plugins default,./my_pass.py --skip fuse_prelu"""

_FILES, _CHOOSING, _SHOWING = "files and target", "choosing the passes", "seeing what happens"
_JOBS = {
    Phase.QUANTIZE: "quantizing",
    Phase.CALIBRATE: "samples and calibration",
    Phase.REFINE: "winning back accuracy",
    Phase.VERIFY: "checking the result",
    Phase.PREPARE: "optimising",
    Phase.OPTIMISE: "optimising",
    Phase.LOWER: "fitting the target",
    Phase.FINISH: "fitting the target",
}
"""The heading of a plugin's flags, by its phase, with the most used first."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, *, add_help: bool) -> None:
        super().__init__(
            prog=PROGRAM,
            usage="%(prog)s INPUT [-o OUTPUT] [options]",
            description=_DESCRIPTION,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
            add_help=False,
        )
        self._jobs: dict[str, argparse._ArgumentGroup] = {}
        for job in (_FILES, *_JOBS.values(), _CHOOSING, _SHOWING):
            self.job(job)
        if add_help:
            self.job(_SHOWING).add_argument("-h", "--help", action="help", help="this text")

    def job(self, title: str) -> argparse._ArgumentGroup:
        if title not in self._jobs:
            self._jobs[title] = self.add_argument_group(title)
        return self._jobs[title]

    def format_help(self) -> str:
        """The plugins' own headings go before those that are about the run itself."""
        self._action_groups.sort(key=lambda group: group.title in (_CHOOSING, _SHOWING))
        return super().format_help()

    def has_flag(self, flag: str) -> bool:
        return flag in self._option_string_actions

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {PROGRAM} --help)")


def parse_own_flags(words: list[str]) -> tuple[argparse.Namespace, list[str]]:
    """Also gives the other words. Which plugin a flag among those belongs to depends on these."""
    return _parser(add_help=False).parse_known_args(words)


def parse_arguments(words: list[str], scope: Scope) -> argparse.Namespace:
    parser = _parser(add_help=True)
    _add_plugins_options(parser, scope)
    arguments, rest = parser.parse_known_args(words)
    for word in rest:
        if word.startswith("-"):
            raise unknown("flag", word.partition("=")[0], parser._option_string_actions)
    if rest:
        raise UsageError(
            f"one model at a time: {rest[0]!r} is one too many; name the output with -o"
        )
    return arguments


def pipeline_of(arguments: argparse.Namespace) -> Pipeline:
    base = Pipeline()
    if arguments.pipeline:
        is_trusted = arguments.allow_local_plugins or arguments.plugins is not None
        base = Pipeline.load(arguments.pipeline, allow_local_plugins=is_trusted)
    given = {name: held for name, held in vars(arguments).items() if held is not None}
    return base.replace(
        **{name: given[name] for name in ("plugins", "passes", "target") if name in given},
        skip=[*base.skip, *given.get("skip", ())],
        options={name.removeprefix(_OPTION): given[name] for name in given if _OPTION in name},
    )


def _parser(*, add_help: bool) -> _Parser:
    parser = _Parser(add_help=add_help)
    parser.set_defaults(verify_each=False)
    add = parser.job(_FILES).add_argument
    add("input", nargs="?", metavar="INPUT", help="a model, such as a .tflite or .circle file")
    add("-o", "--output", help="where to write it; the extension picks the format")
    add("--target", metavar="NAME", help="the runtime to optimise for (default: by the extension)")

    add = parser.job(_CHOOSING).add_argument
    names: dict[str, Any] = {"action": "append", "metavar": "A,B"}
    switch: dict[str, Any] = {"action": "store_true"}
    add("--plugins", **names, help="just these: names, ./files.py, modules, default or none")
    add("--passes", **names, help="just these passes")
    add("--skip", **names, help="leave these passes or plugins out")
    add("--pipeline", metavar="FILE", help="the same choices from a TOML file; flags override it")
    add("--allow-local-plugins", **switch, help="let that file name Python files and modules")
    add("--save-pipeline", metavar="FILE", help="write the choices of this run to such a file")

    add = parser.job(_SHOWING).add_argument
    add("--version", **switch, help="print the version")
    add("--list", **switch, help="the installed plugins, passes and targets")
    add("--plan", **switch, help="the order of the passes and why; runs nothing")
    add("--print", **switch, help="the resulting graph, as text")
    add("--explain", **names, help="why these rewrites left each near match")
    add("--dump", metavar="FOLDER", help="write the graph after each step there, as text")
    add("--max-changes", type=int, metavar="N", help="stop after the first N changes")
    add("--json", **switch, help="the summary as JSON")
    add("-q", "--quiet", **switch, help="no summary")
    add("-v", "--verbose", **switch, help="the changes and time of each pass, and tracebacks")
    return parser


def _add_plugins_options(parser: _Parser, scope: Scope) -> None:
    """The first to claim a flag has it. `--verify-each` gives way to a plugin that the run names."""
    registry = scope.registry
    named = {name for name in scope.named if not registry.entries[name].is_builtin}
    for key, (plugin, option) in scope.options.items():
        if plugin in named:
            _add_option(parser, registry, key, plugin, option)
    if not parser.has_flag("--verify-each"):
        meaning = "verify the model after each step, to find a faulty pass"
        parser.job(_SHOWING).add_argument("--verify-each", action="store_true", help=meaning)
    for key, (plugin, option) in scope.options.items():
        if plugin not in named:
            _add_option(parser, registry, key, plugin, option)


def _add_option(parser: _Parser, registry: Registry, key: str, plugin: str, option: Option) -> None:
    shape: dict[str, Any] = {"dest": _OPTION + key}
    if option.type is bool:
        shape |= {"action": "store_const", "const": True}
    else:
        shape["action"] = "append" if option.repeatable else "store"
        shape["metavar"] = option.metavar or "|".join(option.choices) or option.name.upper()
    facts = registry.entries[plugin].facts
    job = facts.job or (_JOBS[facts.phase] if facts.phase else f"the plugin {plugin}")
    add = parser.job(job).add_argument
    qualified = f"--{plugin}:{option.flag[2:]}"
    is_free = key == option.name and not parser.has_flag(option.flag)
    add(option.flag if is_free else qualified, help=option.help.replace("%", "%%"), **shape)
    if is_free:
        add(qualified, help=argparse.SUPPRESS, **shape)
