"""Order from declarations alone: first of the plugins, then of their passes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import NamedTuple

from .._errors import PluginError
from .._passes.base import Pass, Phase
from .registry import Registry

Precedence = dict[str, set[str]]
"""For each name, those that go before it."""


class Planned(NamedTuple):
    """A pass in a plan: why it is there, and the passes that must go before it.

    Attributes:
        finishes: Whether it is one of the target's finishing passes.
    """

    kind: type[Pass]
    plugin: str
    reason: str
    follows: Set[str] = frozenset()
    phase: Phase | None = None
    finishes: bool = False


def order_plugins(registry: Registry, names: Iterable[str]) -> tuple[list[str], Precedence]:
    """The plugins in order, and for each one all that go before it."""
    facts = {name: registry.entries[name].facts for name in names}
    declared: Precedence = {name: set() for name in facts}
    for name, own in facts.items():
        declared[name] |= facts.keys() & registry._unbundled([*own.requires, *own.after])
        for later in facts.keys() & registry._unbundled(own.before):
            declared[later].add(name)
    earlier = _closure(declared, lambda name: str(registry.entries[name]))
    _add_where_free(earlier, _by_phase({name: facts[name].phase for name in sorted(facts)}))
    return _sorted(earlier, sorted(facts), lambda name, _: facts[name].when is None), earlier


def order_passes(
    registry: Registry,
    passes: Mapping[str, Planned],
    plugins: Precedence,
    anchors: Mapping[str, str],
) -> list[Planned]:
    """By their own declarations; where those allow it by phase; and then as their plugins go.

    Args:
        passes: In the order that breaks ties: by plugin, then as the plugin lists them.
        anchors: Passes that share another's place. They are left out, and what they declare, or
            others declare of them, counts for that other.
    """
    members: defaultdict[str, set[str]] = defaultdict(set)
    providers: defaultdict[str, set[str]] = defaultdict(set)
    for name, planned in passes.items():
        members[planned.plugin].add(name)
        for provided in planned.kind.provides:
            providers[provided].add(name)

    # To follow a plugin is not to wait for a pass that it has put off to a later phase.
    put_off = {
        name
        for name, each in passes.items()
        if (own := registry.entries[each.plugin].facts.phase) and each.phase and each.phase > own
    }

    def meant(names: Iterable[str], less: Set[str] = frozenset()) -> set[str]:
        unbundled = registry._unbundled(names)
        return set().union(
            *({name} if name in passes else members[name] - less for name in unbundled)
        )

    placed = {name: each for name, each in passes.items() if name not in anchors}
    declared: Precedence = {name: set() for name in placed}

    def declare(first: str, second: str) -> None:
        first, second = anchors.get(first, first), anchors.get(second, second)
        if first != second and first in placed and second in placed:
            declared[second].add(first)

    for name, (kind, *_) in passes.items():
        needed = map(providers.__getitem__, kind.needs)
        for ahead in meant((*kind.requires, *kind.after), less=put_off).union(*needed):
            declare(ahead, name)
        for later in meant(kind.before):
            declare(name, later)
    earlier = _closure(declared, lambda name: f"{name} of {registry.entries[passes[name].plugin]}")
    _add_where_free(earlier, _by_phase({name: each.phase for name, each in placed.items()}))
    inherited = {
        name: set().union(*(members[other] for other in plugins[name])) & (placed.keys() - put_off)
        for name in plugins
    }
    _add_where_free(earlier, {name: inherited[each.plugin] for name, each in placed.items()})

    def suits(name: str, previous: str | None) -> bool:
        # Passes that run once go ahead of a group or after it, and split it only if they must.
        in_group = previous is not None and passes[previous].kind.repeats
        return passes[name].kind.repeats == in_group

    return [
        passes[name]._replace(follows=earlier[name]) for name in _sorted(earlier, placed, suits)
    ]


def _by_phase(phases: Mapping[str, Phase | None]) -> Precedence:
    ahead = {
        phase: {name for name, other in phases.items() if other and other < phase}
        for phase in Phase
    }
    return {name: ahead[phase] for name, phase in phases.items() if phase}


def _closure(declared: Precedence, describe: Callable[[str], str]) -> Precedence:
    """For each name, all that go before it, however indirectly."""
    closed: Precedence = {}
    try:
        for name in TopologicalSorter(
            {name: sorted(declared[name]) for name in declared}
        ).static_order():
            closed[name] = declared[name].union(*(closed[other] for other in declared[name]))
    except CycleError as error:
        cycle = " goes before ".join(map(describe, error.args[1]))
        raise PluginError(f"the declared order has a cycle: {cycle}") from None
    return closed


def _add_where_free(earlier: Precedence, wishes: Precedence) -> None:
    """Adds to a closure each wish that doesn't contradict it."""
    for name, wished in wishes.items():
        if granted := {other for other in wished - earlier[name] if name not in earlier[other]}:
            implied: set[str] = set()
            for other in granted:
                if other not in implied:
                    implied |= earlier[other]
            gained = (granted | implied) - earlier[name]
            earlier[name] |= gained
            for ahead in earlier.values():
                if name in ahead:
                    ahead |= gained


def _sorted(
    earlier: Precedence, ties: Iterable[str], suits: Callable[[str, str | None], bool]
) -> list[str]:
    """Of those that are ready, takes the first of `ties` that suits its predecessor, if any does."""
    order: dict[str, None] = {}
    pending, previous = list(ties), None
    while pending:
        ready = (name for name in pending if earlier[name] <= order.keys())
        first = next(ready)
        previous = next((name for name in chain([first], ready) if suits(name, previous)), first)
        pending.remove(previous)
        order[previous] = None
    return list(order)
