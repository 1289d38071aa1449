"""What `--plan` and `--list` print."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from .._plugins.order import Planned
from .._plugins.registry import Registry
from .._run.planning import Step


def plan_lines(steps: Sequence[Step]) -> Iterator[str]:
    if not steps:
        yield "no passes: the model is only read and written"
    planned = {each.kind.name: each for step in steps for each in step.passes}
    width = max(map(len, planned), default=0)
    for number, step in enumerate(steps, 1):
        if step.repeats:
            yield f"{number:2}. until nothing changes:"
        for each in step.passes:
            lead = "      " if step.repeats else f"{number:2}.   "
            nearest = ", ".join(_nearest_before(each, planned))
            order = f"; after {nearest}" if nearest else ""
            yield f"{lead}{each.kind.name:{width}}  {each.plugin}: {each.reason}{order}"


def _nearest_before(chosen: Planned, planned: dict[str, Planned]) -> Iterator[str]:
    """What it must follow, less what that implies. Several passes of a plugin go by its name."""
    implied = set().union(*(planned[name].follows for name in chosen.follows if name in planned))
    nearest = (each for name, each in planned.items() if name in chosen.follows - implied)
    for plugin, passes in itertools.groupby(nearest, lambda each: each.plugin):
        first, *others = passes
        yield f"the plugin {plugin}" if others else first.kind.name


def list_lines(registry: Registry) -> Iterator[str]:
    passes = registry.everywhere("circle_passes")
    width = max((len(kind.name) for _, kind in passes), default=0)
    for name, entry in registry.entries.items():
        remarks = [entry.package, "default" if entry.facts.default else ""]
        yield f"{name} ({', '.join(filter(None, remarks))}): {entry.fault or _summary(entry.module)}"
        for kind in (kind for plugin, kind in passes if plugin == name):
            mark = "!" if kind.lossy else "*" if kind.default else " "
            yield f"  {mark} {kind.name:{width}}  {_summary(kind)}"
    yield "\n* runs when its plugin is chosen    ! changes the results\n\ntargets:"
    for target in registry.targets():
        yield f"    {target.name}: {target.description}"


def _summary(documented: object) -> str:
    return (documented.__doc__ or "").strip().partition("\n")[0]
