"""What a run tells the user about the request itself."""

from __future__ import annotations

from collections.abc import Iterator

from .._passes.context import Context


def idle_options(context: Context) -> Iterator[str]:
    """A warning for each option that is given, and that nothing in the run will read."""
    passes = {name for kind in context.passes for name in (kind.name, kind.replaces)}

    def holds(condition: str) -> bool:
        name, _, wanted = condition.partition("=")
        held = context.options.get(name)
        return name in passes or (
            held == wanted if wanted else held is not None and held is not False
        )

    for _, plugin, option, held in context._scope.given():
        if held is False or (isinstance(held, str | int | float | None) and held == option.default):
            continue
        if option.needs and not any(map(holds, option.needs)):
            needs = (
                "--" + each.replace("_", "-").replace("=", " ")
                if each.partition("=")[0] in context.options
                else f"the pass {each}"
                for each in option.needs
            )
            yield f"{option.flag} has no effect without {' or '.join(needs)}"
        elif plugin not in context.plugins:
            yield f"{option.flag} has no effect: its plugin {plugin} is not in the run"


def volunteers(context: Context) -> list[str]:
    """A line for each plugin of another package that has added itself to the default run."""
    if not context.pipeline.has_defaults:
        return []
    entries = (context.registry.entries[name] for name in context.plugins)
    return [
        f"{entry} runs by default"
        for entry in entries
        if entry.facts.default and not entry.is_builtin
    ]
