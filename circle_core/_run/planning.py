"""Which plugins and passes a request comes to."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._errors import unknown
from .._passes.context import Context
from .._plugins.order import Planned, order_passes, order_plugins
from .._plugins.registry import Registry

if TYPE_CHECKING:
    from .pipeline import Pipeline

DEFAULT = "default"
"""Among plugins, this stands for all of the default run."""


class Step(NamedTuple):
    """One pass that runs once, or a group of passes that runs until none changes anything."""

    passes: tuple[Planned, ...]

    @property
    def repeats(self) -> bool:
        return self.passes[0].kind.repeats

    @property
    def name(self) -> str:
        """The pass's name, or for a group those of its plugins."""
        if len(self.passes) == 1:
            return self.passes[0].kind.name
        return "+".join(dict.fromkeys(planned.plugin for planned in self.passes))


def plan(pipeline: Pipeline, registry: Registry, target: str) -> Context:
    """The context of a run, with its steps."""
    selection = _Selection(pipeline, registry)
    provider, chosen_target = registry.target(target)
    for plugin in (*filter(None, [provider]), *chosen_target.plugins):
        selection.add_plugin(
            plugin, f"the target {target} needs it", needed_by=f"the target {target}"
        )
    for name in pipeline.passes:
        selection.add_pass(name, "named")
    for plugin, option in registry.everywhere("circle_options"):
        given = pipeline.options.get(option.name)
        if option.runs and given is not None and option.parse(given) is not False:
            for name in option.runs:
                selection.add_pass(name, f"{option.flag} asks for it", likely_in=plugin)

    # A wanted pass may require one of another plugin, which then joins the run.
    while True:
        entries = {name: registry.entries[name] for name in selection.plugins}
        order, precedence = order_plugins(entries)
        context = Context(pipeline, registry, order, chosen_target)
        selection.add_wanted_passes(context)
        if len(selection.plugins) == len(entries):
            break
    ordered = order_passes(dict(selection.in_listed_order(order)), precedence, entries)
    context.steps = tuple(_steps(ordered))
    return context


class _Selection:
    def __init__(self, pipeline: Pipeline, registry: Registry) -> None:
        self.pipeline, self.registry = pipeline, registry
        self.plugins: dict[str, str] = {}
        """Why each plugin's default passes run; empty if it only lends a pass that was named."""
        self.passes: dict[str, Planned] = {}
        for name in pipeline.plugins or ():
            if name != DEFAULT:
                self.add_plugin(name, "its plugin is named")
        for name, entry in registry.entries.items():
            if name in pipeline.skip:
                continue
            if entry.facts.default and pipeline.has_defaults:
                self.add_plugin(name, "default")
            elif entry.facts.when and not entry.fault and entry.facts.when(pipeline):
                self.add_plugin(name, "the options ask for it")
        if strangers := set(pipeline.skip) - registry.entries.keys():
            known = {kind.name for _, kind in registry.everywhere("circle_passes")}
            for name in sorted(strangers - known):
                raise unknown("pass or plugin", name, [*known, *registry.entries])

    def add_plugin(self, name: str, reason: str, needed_by: object = None) -> None:
        entry = self.registry.entry(name, needed_by)
        is_new = name not in self.plugins
        self.plugins[name] = self.plugins.get(name) or reason
        for required in entry.facts.requires if is_new else ():
            self.add_plugin(required, f"{name} requires it", needed_by=entry)

    def add_pass(self, name: str, reason: str, likely_in: str = "") -> None:
        if name in self.passes:
            return
        # Searching everywhere imports the passes of every plugin.
        nearby = self.registry.passes(likely_in) if likely_in else ()
        found = next(((likely_in, kind) for kind in nearby if kind.name == name), None)
        plugin, kind = found or self.registry.named("pass", name, "circle_passes")
        self.add_plugin(plugin, "")
        self._add(Planned(kind, plugin, reason))

    def add_wanted_passes(self, context: Context) -> None:
        for plugin in context.plugins:
            for kind in self.registry.passes(plugin) if self.plugins[plugin] else ():
                if kind.wanted(context):
                    self._add(Planned(kind, plugin, self.plugins[plugin]))

    def in_listed_order(self, plugins: list[str]) -> Iterator[tuple[str, Planned]]:
        for plugin in plugins:
            for kind in self.registry.passes(plugin):
                planned = self.passes.get(kind.name)
                if (
                    planned
                    and planned.kind is kind
                    and not {plugin, kind.name} & {*self.pipeline.skip}
                ):
                    yield kind.name, planned

    def _add(self, planned: Planned) -> None:
        name = planned.kind.name
        first = self.passes.setdefault(name, planned)
        if first.kind is not planned.kind:
            raise self.registry.clash("pass", name, [first.plugin, planned.plugin])
        for required in planned.kind.requires if name not in self.pipeline.skip else ():
            self.add_pass(required, f"{name} requires it", likely_in=planned.plugin)


def _steps(passes: list[Planned]) -> Iterator[Step]:
    for repeats, neighbours in itertools.groupby(passes, lambda planned: planned.kind.repeats):
        if repeats:
            yield Step(tuple(neighbours))
        else:
            yield from (Step((planned,)) for planned in neighbours)
