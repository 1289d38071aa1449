"""Passes that replace or extend another, and so have no place of their own in the order."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

from .._errors import PluginError
from .._passes.base import Pass
from .order import Planned


def amended_name(kind: type[Pass]) -> str:
    """What it replaces or extends, if anything."""
    return kind.replaces or kind.extends


def find_amended(kind: type[Pass], among: Iterable[Planned]) -> Planned | None:
    """The pass that it replaces or extends, which may well have its own name."""
    wanted = amended_name(kind)
    for other in among if wanted else ():
        bare = other.kind.name.rpartition(":")[2]
        if other.kind is not kind and wanted in (bare, f"{other.plugin}:{bare}"):
            return other
    return None


class Amendments:
    """Those among a run's passes.

    Attributes:
        anchors: By the name of each, that of the pass whose place in the order it shares.
    """

    def __init__(self, passes: list[Planned]) -> None:
        self._passes = {each.kind.name: each for each in passes}
        self._amended = {
            name: other.kind.name
            for name, each in self._passes.items()
            if (other := find_amended(each.kind, passes))
        }
        self.anchors = {name: self._anchor(name) for name in self._amended}

    def applied_to(self, ordered: list[Planned]) -> Iterator[Planned]:
        """The order with the amendments. One that runs once goes after a group, lest it split it."""
        for repeats, neighbours in itertools.groupby(ordered, lambda each: each.kind.repeats):
            passes = [member for each in neighbours for member in self._with_amendments(each)]
            yield from sorted(passes, key=lambda each: repeats and not each.kind.repeats)

    def _anchor(self, name: str) -> str:
        chain = [name]
        while name in self._amended:
            name = self._amended[name]
            if name in chain:
                raise PluginError(f"these passes replace or extend each other: {', '.join(chain)}")
            chain.append(name)
        return name

    def _with_amendments(self, planned: Planned) -> Iterator[Planned]:
        name = planned.kind.name
        amending = [self._passes[other] for other, own in self._amended.items() if own == name]
        replacements = [each for each in amending if each.kind.replaces]
        if replacements[1:]:
            rivals = " and ".join(f"{each.kind.name} of {each.plugin}" for each in replacements)
            raise PluginError(f"{rivals} replace the same pass, {name}; --skip all but one")
        if not replacements:
            yield planned
        for each in sorted(amending, key=lambda each: not each.kind.replaces):
            reason = f"it {'replaces' if each.kind.replaces else 'extends'} {name}"
            in_its_place = planned._replace(kind=each.kind, plugin=each.plugin, reason=reason)
            yield from self._with_amendments(in_its_place)
