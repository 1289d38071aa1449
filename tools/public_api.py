"""Lists all that is public, a line for each fact that programs may rely on.

Usage: python tools/public_api.py    adds what is new to the snapshot; it never removes a line
"""

from __future__ import annotations

import enum
import importlib
import importlib.util
import inspect
import io
import re
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from circle_core import Context, Graph, Node, Pipeline, Registry, operand, ops
from circle_core.patterns import op

SNAPSHOT = Path(__file__).resolve().parents[1] / "tests" / "public_api.txt"
PROJECT = distribution("circle-run")


def describe_function(name: str, function: Any) -> Iterator[str]:
    yield name
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name in ("self", "cls"):
            continue
        place = f"{position}:" if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD else ""
        stars = {parameter.VAR_POSITIONAL: "*", parameter.VAR_KEYWORD: "**"}.get(parameter.kind, "")
        is_required = parameter.default is parameter.empty and not stars
        yield f"{name}({place}{stars}{parameter.name}{'!' if is_required else ''})"


def describe_operator(name: str, kind: type[Node]) -> Iterator[str]:
    operands = [f"{each.index}:{each.name}" for each in kind.declared_operands.values()]
    traits = [f"<{base.__name__}" for base in kind.__mro__[1:-2] if base.__name__[0] != "_"]
    yield from (f"{name} {fact}" for fact in (*operands, *kind.declared_options, *traits))


def members_of(kind: type) -> dict[str, Any]:
    """Those of the class, and the attributes that it declares or its methods set."""
    try:
        assigned = re.findall(r"self\.(\w+)(?=[^=\n(]*(?<![=!<>+|-])= )", inspect.getsource(kind))
    except OSError:
        assigned = []
    return dict.fromkeys([*assigned, *inspect.get_annotations(kind)]) | dict(vars(kind))


def describe_class(name: str, kind: type) -> Iterator[str]:
    yield name
    own = [base for base in kind.__mro__ if base.__module__.startswith("circle_")]
    if issubclass(kind, Node) and kind is not Node:
        yield from describe_operator(name, kind)
        own = [kind]
    elif not issubclass(kind, enum.Enum | BaseException | dict):
        yield from describe_function(name, kind)
    for member, held in (item for base in own for item in members_of(base).items()):
        function = getattr(held, "__func__", held)
        if member.startswith("_") or member in getattr(kind, "declared_operands", ()):
            continue
        if issubclass(kind, Node) and kind is not Node:
            is_own = not hasattr(Node, member) and member not in kind.declared_options
            yield from (f"{name}.{member}",) * is_own
        elif inspect.isfunction(function):
            yield from describe_function(f"{name}.{member}", function)
        else:
            yield f"{name}.{member}"


def describe_module(name: str) -> Iterator[str]:
    module = importlib.import_module(name)
    if name.endswith("hookspecs"):
        names = [member for member in vars(module) if member.startswith("circle_")]
    elif module is ops:
        declared = (item for item in vars(ops).items() if inspect.isclass(item[1]))
        names = [member for member, kind in declared if issubclass(kind, Node | enum.Enum)]
        names = [
            *set(names) - {"Choice", "DType", "Node"},
            "ACTIVATION_OPERATORS",
            "CLAMPS",
            "normalized_axis",
        ]
    else:
        names = module.__all__
    for member in names:
        held, full = getattr(module, member), f"{name}.{member}"
        if inspect.isclass(held) and held.__module__.startswith("circle_"):
            yield from describe_class(full, held)
        else:
            yield from describe_function(full, held) if inspect.isfunction(held) else [full]


def describe_commands() -> Iterator[str]:
    for script in PROJECT.entry_points.select(group="console_scripts"):
        with redirect_stdout(io.StringIO()) as printed, suppress(SystemExit):
            script.load()(["--help"])
        usage = printed.getvalue()
        for line in re.findall(r"(?m)^  -.*?(?=  |$)", usage):
            yield from (f"{script.name} {flag}" for flag in re.findall(r"(?<= )--?[\w-]+", line))


def is_buildable(kind: type[Node]) -> bool:
    return hasattr(Context.standalone().builder(Graph()), kind.__name__.lower())


def facts() -> set[str]:
    """A `!` marks a parameter that callers must give. It may become optional later."""
    registry = Registry.default()
    plugins = [point.name for point in PROJECT.entry_points.select(group="circle_core.plugins")]
    modules = [
        "circle_core",
        *(f"circle_core.{part}" for part in ("hookspecs", "kernels", "ops", "patterns", "testing")),
    ]
    candidates = [f"circle_{plugin}.{part}" for plugin in plugins for part in ("api", "hookspecs")]
    modules += filter(importlib.util.find_spec, candidates)
    found = {fact for module in modules for fact in describe_module(module)}
    found |= {f"circle_core.patterns.op().{name}" for name in dir(op(ops.Add)()) if name[0] != "_"}
    for kind in vars(ops).values():
        if inspect.isclass(kind) and issubclass(kind, Node) and kind.code is not None:
            found |= {f"circle_core.Builder {kind.__name__}"} if is_buildable(kind) else set()
    reachable = {
        "circle_core.Registry.entries[]": registry.entry("inference"),
        "circle_core.Step.passes[]": Pipeline().plan()[0].passes[0],
        "circle_core.operand()": operand(),
    }
    for name, example in reachable.items():
        found |= {f"{name}.{member}" for member in members_of(type(example)) if member[0] != "_"}
    found |= {f"option {option.name}" for option in registry.options()}
    for plugin in plugins:
        found |= {f"plugin {plugin}", *(f"pass {kind.name}" for kind in registry.passes(plugin))}
    found |= {f"target {target.name}" for target in registry.targets()}
    found |= {f"scheme {scheme.name}" for _, scheme in registry.everywhere("circle_schemes")}
    return found | set(describe_commands())


if __name__ == "__main__":
    promised = SNAPSHOT.read_text().splitlines() if SNAPSHOT.exists() else []
    SNAPSHOT.write_text("\n".join([*sorted({*promised, *facts()}), ""]))
