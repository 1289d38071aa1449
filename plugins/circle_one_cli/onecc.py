"""The command `onecc`: runs the steps of a .cfg file or a workflow, or a single driver."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from circle_core import CircleError, UsageError, run_command

from .arguments import Parser
from .config import Settings
from .driver import Driver, exit_status, flag, scratch_folder
from .handover import call, ones_program
from .one_import_onnx import OneImportOnnx
from .one_import_tf import OneImportTf
from .one_import_tflite import OneImportTflite
from .one_optimize import OneOptimize
from .one_pack import OnePack
from .one_quantize import OneQuantize
from .program import run_program
from .steps import ToolStep, config_steps, position, workflow_steps

_DRIVERS: dict[str, type[Driver]] = {
    driver.name: driver
    for driver in (OneImportOnnx, OneImportTf, OneImportTflite, OneOptimize, OnePack, OneQuantize)
}


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words and not words[0].startswith("-"):
        return _run_tool(words)
    description = "Runs the steps of a .cfg file or a workflow, or a single tool."
    parser = Parser("onecc", description, version_flags=("-v", "--version"))
    parser.usage = (
        "%(prog)s -C FILE [-O NAME] | -W FILE | import tflite|tf|onnx | optimize|quantize|pack ..."
    )
    add = parser.add_argument
    add("-C", "--config", metavar="FILE", help="a .cfg file")
    add("-W", "--workflow", metavar="FILE", help="a workflow, as JSON")
    add("-O", dest="groups", action="append", default=[], metavar="NAME", help="replaces `include`")
    add("-b", "--backend", help="for one-codegen and one-profile")
    add("-T", "--target", help="for one-codegen and one-profile")
    return run_program(parser, _run_file, words, exit_status=exit_status)


def _run_tool(words: list[str]) -> int:
    length = 2 if words[0] == "import" else 1
    tool, rest = "-".join(["one", *words[:length]]), words[length:]
    if tool in _DRIVERS:
        return _DRIVERS[tool]().main(rest)

    def run_ones() -> None:
        position(tool)
        call([_program(tool), *rest])

    return run_command("onecc", run_ones, exit_status=exit_status)


def _run_file(arguments: Namespace) -> None:
    if bool(arguments.config) == bool(arguments.workflow):
        raise UsageError("give either -C with a .cfg file, -W with a workflow, or a tool")
    if arguments.backend and arguments.target:
        raise UsageError("give either -b or -T")
    if arguments.config:
        steps = config_steps(arguments.config, [f"O{name}" for name in arguments.groups])
    else:
        steps = workflow_steps(arguments.workflow)
    device = [*flag("backend", arguments.backend), *flag("target", arguments.target)]
    with scratch_folder() as scratch:
        # All are prepared first, so that a mistake in the last step costs no time and no files.
        prepared = [prepare(step, scratch, arguments.verbose, device) for step in steps]
        for step, run in zip(steps, prepared, strict=True):
            with _environment(step.environment):
                run()


def prepare(
    step: ToolStep, scratch: Path, verbose: bool = False, device: Sequence[str] = ()
) -> Callable[[], None]:
    """Refuses a step that cannot run, or gives the function that runs it."""
    words = ["--verbose"] * verbose
    if step.tool == OneOptimize.name:
        words += [word for group in step.groups for word in ("-O", _group_name(group))]
    if step.tool in ("one-codegen", "one-profile"):
        words += device
    with _environment(step.environment):
        if step.tool not in _DRIVERS:
            return partial(call, [_program(step.tool), *words, *_config_flags(step, scratch)])
        driver = _DRIVERS[step.tool]()
        if driver.fallback:
            return partial(driver.run_or_hand_over, [*words, *_config_flags(step, scratch)])
        return driver.prepare(words, step.settings, scratch).run


def _group_name(group: str) -> str:
    if group[0] not in "Oo":
        raise UsageError(f"a group's name starts with the letter O, as in O1; {group!r} doesn't")
    return group[1:]


def _program(tool: str) -> str:
    found = ones_program(tool)
    if found is None:
        raise CircleError(f"circle-run has no {tool}, and ONE's is not on the PATH")
    return found


def _config_flags(step: ToolStep, scratch: Path) -> list[str]:
    """How one of ONE's programs gets the step's settings."""
    config = step.config
    if config is None:
        lines = [f"{key}={value.replace('%', '%%')}\n" for key, value in step.settings.items()]
        config = str(Path(tempfile.mkdtemp(dir=scratch), "step.cfg"))
        Path(config).write_text("".join([f"[{step.tool}]\n", *lines]), encoding="utf-8")
    return ["--config", config, "--section", step.tool]


@contextlib.contextmanager
def _environment(variables: Settings) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
