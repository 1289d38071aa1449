"""Which plugins and passes a request comes to."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._errors import UsageError, describe, unknown
from .._passes.base import Pass, Phase
from .._passes.context import Context
from .._plugins.amendments import Amendments, amended_name, find_amended
from .._plugins.discovery import Entry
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
        """Whether it is a group."""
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
    provider, chosen = registry.target(target, among=selection.scope.named)
    for plugin in (*filter(None, [provider]), *chosen.plugins):
        selection.add_plugin(plugin, f"the target {target} needs it", f"the target {target}")
    for name in pipeline.passes:
        selection.add_pass(name, "named")
    for _, plugin, option, held in selection.scope.given():
        for name in option.runs if held is not False and held is not None else ():
            selection.add_pass(name, f"{option.flag} asks for it", asker=plugin)

    finishing = [
        Planned(kind, provider, "it finishes for the target", phase=Phase.FINISH, finishes=True)
        for kind in chosen.finishing
        if kind.name not in selection.skip
    ]

    # A wanted pass may bring in another plugin, or need what another pass provides.
    size = None
    while size != (size := (len(selection.plugins), len(selection.passes))):
        order, precedence = order_plugins(registry, selection.plugins)
        context = Context(pipeline, registry, order, chosen)
        context.passes = [planned.kind for planned in selection.kept()]
        selection.add_wanted_passes(context, finishing)
    selection.warn_of_unknown_amended()
    passes = selection.in_listed_order(order)
    amendments = Amendments([*passes.values(), *finishing])
    ordered = order_passes(registry, passes, precedence, amendments.anchors)
    ordered = list(amendments.applied_to(_with_finishing(ordered, finishing) if passes else []))
    context.steps, context.passes = tuple(_steps(ordered)), [each.kind for each in ordered]
    return context


class _Selection:
    def __init__(self, pipeline: Pipeline, registry: Registry) -> None:
        self.registry, self.scope = registry, registry._scope(pipeline)
        self.skip = set(registry._unbundled(pipeline.skip))
        self.plugins: dict[str, str] = {}
        """Why each plugin's default passes run; empty if it only lends a pass that was named."""
        self.passes: dict[type[Pass], Planned] = {}
        self.listed: dict[str, list[type[Pass]]] = {}
        for name in pipeline.plugins or ():
            if name != DEFAULT:
                self.add_plugin(registry._resolved(name), "its plugin is named")
        for name, entry in registry.entries.items():
            if name in self.skip:
                continue
            if entry.facts.default and pipeline.has_defaults:
                self.add_plugin(name, "default")
            elif not entry.fault and self._is_asked_for(entry):
                self.add_plugin(name, "the options ask for it")
        for name in sorted(self.skip - registry.entries.keys()):
            try:
                registry.named("pass", name, "circle_passes", among=self.scope.named)
            except UsageError:
                known = (kind.name for _, kind in registry.everywhere("circle_passes"))
                raise unknown("pass or plugin", name, [*known, *registry.entries]) from None

    def add_plugin(self, name: str, reason: str, needed_by: object = None) -> None:
        entry = self.registry.entry(name, needed_by)
        is_new = name not in self.plugins
        self.plugins[name] = self.plugins.get(name) or reason
        for required in (*entry.facts.requires, *entry.facts.bundles) if is_new else ():
            self.add_plugin(required, f"{name} requires it", needed_by=entry)
        for used in entry.facts.uses if is_new else ():
            self.add_plugin(used, "", needed_by=entry)

    def add_pass(self, name: str, reason: str, asker: str = "") -> None:
        """Adds the pass that a plugin, or else the user, means by that name."""
        nearby = [asker] if asker else []
        for plugin in nearby:
            if kind := next(
                (each for each in self.registry.passes(plugin) if each.name == name), None
            ):
                break
            nearby += self.registry.entries[plugin].facts.requires
        else:
            plugin, kind = self.registry.named(
                "pass", name, "circle_passes", among=self.scope.named
            )
        assert kind is not None
        self.add_plugin(plugin, "")
        self._add(kind, plugin, reason)

    def add_wanted_passes(self, context: Context, finishing: list[Planned]) -> None:
        so_far = self.kept()
        present = [*so_far, *finishing] if so_far else []
        for plugin in context.plugins:
            self.listed[plugin] = self.registry._wrapped_passes(plugin, context.plugins)
            for kind in self.listed[plugin] if self.plugins[plugin] else ():
                has_place = not amended_name(kind) or find_amended(kind, present)
                if kind not in self.passes and has_place and kind.wanted(context):
                    self._add(kind, plugin, self.plugins[plugin])

    def warn_of_unknown_amended(self) -> None:
        """The pass that one is to replace or extend may be absent from a run, but must exist."""
        for plugin, kinds in self.listed.items():
            entry = self.registry.entries[plugin]
            for kind in kinds if not entry.is_builtin else ():
                if kind not in self.passes and (name := amended_name(kind)):
                    try:
                        self.registry.named("pass", name, "circle_passes", among=self.scope.named)
                    except UsageError as error:
                        self.registry._warn(f"{kind.name} of {entry} never runs: {error}")

    def kept(self) -> list[Planned]:
        return [
            each for each in self.passes.values() if not self._is_skipped(each.kind, each.plugin)
        ]

    def in_listed_order(self, plugins: list[str]) -> dict[str, Planned]:
        """By name. A built-in pass whose name another has too goes by `plugin:name`."""
        kept = {(each.plugin, each.kind): each for each in self.kept()}
        pairs = ((plugin, kind) for plugin in plugins for kind in self.listed[plugin])
        listed = [kept[pair] for pair in pairs if pair in kept]
        bearers = Counter(each.kind.name for each in listed)
        found: dict[str, Planned] = {}
        for planned in listed:
            kind, plugin = planned.kind, planned.plugin
            if bearers[kind.name] > 1 and self.registry.entries[plugin].is_builtin:
                facts = {"name": f"{plugin}:{kind.name}", "__doc__": kind.__doc__}
                planned = planned._replace(kind=type(kind.__name__, (kind,), facts))
            first = found.setdefault(planned.kind.name, planned)
            if first is not planned:
                raise self.registry.clash("pass", kind.name, [first.plugin, plugin])
        return found

    def _is_asked_for(self, entry: Entry) -> bool:
        try:
            return bool(entry.facts.when and entry.facts.when(self.scope.seen_by(entry.name)))
        except (Exception, SystemExit) as error:
            self.registry._warn(f"{entry} is left out, as its `when` failed: {describe(error)}")
            return False

    def _is_skipped(self, kind: type[Pass], plugin: str) -> bool:
        return not self.skip.isdisjoint([plugin, kind.name, f"{plugin}:{kind.name}"])

    def _add(self, kind: type[Pass], plugin: str, reason: str) -> None:
        if kind not in self.passes:
            phase = kind.phase or self.registry.entries[plugin].facts.phase
            self.passes[kind] = Planned(kind, plugin, reason, phase=phase)
            for required in kind.requires if kind.name not in self.skip else ():
                self.add_pass(required, f"{kind.name} requires it", asker=plugin)


def _with_finishing(passes: list[Planned], finishing: list[Planned]) -> list[Planned]:
    """The target's passes go after all others but those that only verify."""
    kinds = {each.kind for each in finishing}
    others = [each for each in passes if each.kind not in kinds]
    end = max((n for n, each in enumerate(others, 1) if each.phase is not Phase.VERIFY), default=0)
    follows = {each.kind.name for each in others[:end]}
    return [*others[:end], *(each._replace(follows=follows) for each in finishing), *others[end:]]


def _steps(passes: list[Planned]) -> Iterator[Step]:
    for repeats, neighbours in itertools.groupby(passes, lambda planned: planned.kind.repeats):
        if repeats:
            yield Step(tuple(neighbours))
        else:
            yield from (Step((planned,)) for planned in neighbours)
