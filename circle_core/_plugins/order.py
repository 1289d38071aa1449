"""Order from declarations alone: first of the plugins, then of their passes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Set
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from .._errors import PluginError
from .._passes.base import Pass
from .registry import Entry

Precedence = dict[str, set[str]]
"""For each name, those that go before it."""


class Planned(NamedTuple):
    """A pass in a plan: why it is there, and the passes that must go before it."""

    kind: type[Pass]
    plugin: str
    reason: str
    follows: Set[str] = frozenset()


def order_plugins(entries: Mapping[str, Entry]) -> tuple[list[str], Precedence]:
    """The plugins in order, and for each one all that go before it."""
    earlier: Precedence = {name: set() for name in entries}
    for name, entry in entries.items():
        earlier[name] |= entries.keys() & {*entry.facts.requires, *entry.facts.after}
        for later in entries.keys() & entry.facts.before:
            earlier[later].add(name)
    order = _sorted(
        earlier,
        priority=lambda name, previous: (entries[name].facts.when is not None, name),
        describe=lambda name: str(entries[name]),
    )
    return order, _closure(earlier, order)


def order_passes(
    passes: Mapping[str, Planned], plugins: Precedence, entries: Mapping[str, Entry]
) -> list[Planned]:
    """`passes` come in the order that breaks ties: by plugin, then as the plugin lists them."""
    by_plugin: Precedence = {plugin: set() for plugin in plugins}
    for name, planned in passes.items():
        by_plugin[planned.plugin].add(name)

    def meant(names: Iterable[str], itself: str) -> set[str]:
        named = [{name} if name in passes else by_plugin.get(name, set()) for name in names]
        return set().union(*named) - {itself}

    declared: Precedence = {name: set() for name in passes}
    for name, (kind, *_) in passes.items():
        declared[name] |= meant((*kind.requires, *kind.after), name)
        for later in meant(kind.before, name):
            declared[later].add(name)

    position = {name: number for number, name in enumerate(passes)}

    def priority(name: str, previous: str | None) -> tuple[bool, int]:
        # Passes that run once go ahead of a group or after it, and split it only if they must.
        in_group = previous is not None and passes[previous].kind.repeats
        return passes[name].kind.repeats != in_group, position[name]

    def describe(name: str) -> str:
        return f"{name} of {entries[passes[name].plugin]}"

    # The plugins' order holds between two passes unless the passes' own declarations reverse it.
    earlier = {name: set(names) for name, names in declared.items()}
    leaders = set().union(*declared.values())
    for name, planned in passes.items():
        inherited = set().union(*(by_plugin[plugin] for plugin in plugins[planned.plugin]))
        earlier[name] |= inherited - _followers(name, earlier) if name in leaders else inherited

    order = _sorted(earlier, priority, describe)
    return [passes[name]._replace(follows=earlier[name]) for name in order]


def _sorted(
    earlier: Precedence, priority: Callable[[str, str | None], Any], describe: Callable[[str], str]
) -> list[str]:
    sorter = TopologicalSorter({name: sorted(names) for name, names in earlier.items()})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " goes before ".join(map(describe, error.args[1]))
        raise PluginError(f"the declared order has a cycle: {cycle}") from None
    order: list[str] = []
    ready: list[str] = []
    while sorter.is_active():
        ready += sorter.get_ready()
        order.append(min(ready, key=lambda name: priority(name, order[-1] if order else None)))
        ready.remove(order[-1])
        sorter.done(order[-1])
    return order


def _followers(name: str, earlier: Precedence) -> set[str]:
    """All that must go after `name`, however indirectly."""
    found = {name}
    while more := {other for other in earlier.keys() - found if earlier[other] & found}:
        found |= more
    return found


def _closure(earlier: Precedence, order: list[str]) -> Precedence:
    closed: Precedence = {}
    for name in order:
        closed[name] = earlier[name].union(*(closed[other] for other in earlier[name]))
    return closed
