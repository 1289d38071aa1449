"""The steps that a .cfg file or a workflow of `onecc` asks for, in the order in which they run."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple, TypeVar

from circle_core import CircleError, unknown

from .config import Config, Settings, is_on, read_json

T = TypeVar("T")

IMPORTERS = ("one-import-tflite", "one-import-tf", "one-import-onnx", "one-import-bcq")
TOOLS = (
    "one-optimize", "one-quantize", "one-pack", "one-codegen", "one-profile", "one-partition",
    "one-infer",
)  # fmt: skip
_JSON_NAMES: dict[type, str] = {dict: "an object", list: "a list", str: "a string"}


class ToolStep(NamedTuple):
    """One run of a driver.

    Attributes:
        groups: For `one-optimize`, groups of passes such as "O1".
        config: The .cfg file that it comes from, if any.
    """

    tool: str
    settings: Settings
    environment: Settings
    groups: Sequence[str] = ()
    config: str | None = None


def position(tool: str) -> int:
    """Where the tool comes in a .cfg file's run. Vendors add importers of their own."""
    if re.fullmatch(r"one-import-[\w-]+", tool):
        return 0
    if tool not in TOOLS:
        raise unknown("step", tool, (*IMPORTERS, *TOOLS))
    return 1 + TOOLS.index(tool)


def config_steps(path: str, groups: Sequence[str] = ()) -> list[ToolStep]:
    """`groups`, if there are any, replace those that the file includes."""
    config = Config(path)
    switches = config.settings("onecc")
    included = switches.pop("include", "").split()
    # What [DEFAULT] holds for the other sections shows in this one too.
    keys = [key for key in switches if key.startswith("one-") or key not in config.defaults()]
    tools = sorted((tool for tool in keys if is_on(tool, switches[tool])), key=position)
    environment = config.settings("Environment") if config.has_section("Environment") else {}
    return [
        ToolStep(tool, config.settings(tool), environment, groups or included, path)
        for tool in tools
    ]


def workflow_steps(path: str) -> list[ToolStep]:
    document = read_json(path)
    environment = _settings(document, "Environment", path) if "Environment" in document else {}
    names = _names(document, "workflows", path)
    workflows = {name: _member(document, name, dict, path) for name in names}
    return [
        step._replace(environment={**environment, **step.environment})
        for name in _in_order(workflows, path)
        for step in _steps_of(workflows[name], f"{path}: {name}")
    ]


def _in_order(workflows: Mapping[str, dict[str, Any]], path: str) -> list[str]:
    """As they are listed, except that each waits for those that it must run after."""
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for name, workflow in workflows.items():
        earlier = (
            _names(workflow, "run-after", f"{path}: {name}") if "run-after" in workflow else []
        )
        for other in earlier:
            if other not in workflows:
                raise CircleError(f"{path}: {name} runs after {other!r}, which is not in workflows")
        sorter.add(name, *earlier)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(error.args[1])
        raise CircleError(
            f"{path}: the workflows wait for each other in a cycle: {cycle}"
        ) from None
    place = {name: number for number, name in enumerate(workflows)}
    order: list[str] = []
    ready: set[str] = set()
    while sorter.is_active():
        ready.update(sorter.get_ready())
        order.append(min(ready, key=place.__getitem__))
        ready.remove(order[-1])
        sorter.done(order[-1])
    return order


def _steps_of(workflow: dict[str, Any], where: str) -> list[ToolStep]:
    if ("steps" in workflow) == ("cfg-reference" in workflow):
        raise CircleError(f"{where}: it needs exactly one of 'steps' and 'cfg-reference'")
    if "cfg-reference" in workflow:
        reference = _member(workflow, "cfg-reference", dict, where)
        return config_steps(_text(_member(reference, "path", str, where), where))
    steps = []
    for name in _names(workflow, "steps", where):
        step = _member(workflow, name, dict, where)
        tool = _member(step, "one-cmd", str, f"{where}: {name}").strip().lower()
        position(tool)
        steps.append(ToolStep(tool, _settings(step, "commands", f"{where}: {name}"), {}))
    return steps


def _member(holder: dict[str, Any], key: str, kind: type[T], where: str) -> T:
    if key not in holder:
        raise CircleError(f"{where}: {key!r} is missing")
    member = holder[key]
    if not isinstance(member, kind):
        raise CircleError(f"{where}: {key!r} should be {_JSON_NAMES[kind]}")
    return member


def _names(holder: dict[str, Any], key: str, where: str) -> list[str]:
    names = _member(holder, key, list, where)
    if not all(isinstance(name, str) for name in names):
        raise CircleError(f"{where}: {key!r} should be a list of names")
    return names


def _settings(holder: dict[str, Any], key: str, where: str) -> Settings:
    settings = {}
    for name, value in _member(holder, key, dict, where).items():
        if not (name and "=" not in name and isinstance(value, str | int | float)):
            raise CircleError(f"{where}: {name!r} in {key!r} should be a name with a string value")
        settings[_text(name, where)] = _text(str(value), where)
    return settings


def _text(value: str, where: str) -> str:
    """Holds JSON to what a line of a .cfg file could say."""
    if re.search("[\0\r\n\ud800-\udfff]", value.strip()):
        raise CircleError(f"{where}: {value!r} should be one line of text")
    return value.strip()
