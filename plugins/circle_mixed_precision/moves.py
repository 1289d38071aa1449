"""Puts the ways to widen a model in order: most noise removed for the least cost first.

No model is run here. Each further bit is taken to quarter the noise that a source was measured to
cause, and the noises to add up.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from circle_core import Graph, Node, Value
from circle_quantization.api import Recipe, Scheme, Tie
from circle_report.api import Source, Weights, products_of, size_of

from .choices import Choice, Chooser, Site, bits_of

_FLOAT_BITS = 32
_UNSEEN = 1e-6
"""The least share of the noise that a source counts for: other samples may show it."""


class Move(NamedTuple):
    """Gives some sites at least the bits of a scheme."""

    sites: tuple[Site, ...]
    scheme: Scheme | None


def choice_of(moves: Iterable[Move]) -> Choice:
    by_width = sorted(moves, key=lambda move: bits_of(move.scheme))
    return {site: move.scheme for move in by_width for site in move.sites}


class Planner:
    """Weighs each source's `harm` against the price of widening its sites.

    Args:
        ladder: The schemes that a site may move to; None is float32.
    """

    def __init__(
        self, chooser: Chooser, harm: Mapping[Source, float], ladder: Sequence[Scheme | None]
    ) -> None:
        self._chooser, self._recipe, self._ladder = chooser, chooser.recipe, ladder
        graph, floor = chooser.module.main, _UNSEEN * sum(harm.values())
        self._harm = {source: max(noise, floor) for source, noise in harm.items()}
        self._prices = _prices(graph, self._recipe)
        self._sites = {source: _sites_of(source, graph, self._recipe) for source in harm}
        self._sources: defaultdict[Site, list[Source]] = defaultdict(list)
        for source, sites in self._sites.items():
            for site in sites:
                self._sources[site].append(source)
        self._free = set(filter(chooser.is_free, self._sources))
        self._initial = {site: self._initial_scheme(site) for site in self._sources}
        self._schemes = dict(self._initial)

    def ordered_moves(self) -> list[Move]:
        """Greedy: each is the best bargain once those before it are made."""
        candidates = {source: self._moves_for(source) for source in self._harm}
        bargains = {move: self._bargain(move) for moves in candidates.values() for move in moves}
        order = []
        while bargains and bargains[best := max(bargains, key=bargains.__getitem__)] > 0:
            order.append(best)
            self._schemes |= self._changes(best)
            # Only a move that shares a source with this one is worth something else now.
            near = [site for source in self._touched(best.sites) for site in self._sites[source]]
            for source in self._touched(near):
                bargains |= {move: self._bargain(move) for move in candidates[source]}
        return order

    def price(self, move: Move) -> float:
        return sum(self._prices[site] * bits_of(move.scheme) for site in move.sites)

    def _initial_scheme(self, site: Site) -> Scheme | None:
        if isinstance(site, Node):
            return self._chooser.scheme_of(site)
        # A type that the user gave an input or an output doesn't hold its operator back.
        return self._recipe.scheme if site in self._free else None

    def _moves_for(self, source: Source) -> list[Move]:
        """Sites that are float or that the user has set stay out. So may those without a kernel."""
        sites = tuple(site for site in self._sites[source] if site in self._free)
        return [
            Move(sites, scheme)
            for scheme in self._ladder
            if sites and (None in self._ladder or all(self._has(site, scheme) for site in sites))
        ]

    def _has(self, site: Site, scheme: Scheme | None) -> bool:
        """Whether there is a kernel. An operator without one falls back to float."""
        if scheme and scheme.activations and isinstance(site, Node):
            return not self._recipe.obstacle(site, scheme)
        return True

    def _changes(self, move: Move) -> dict[Site, Scheme | None]:
        return {
            site: move.scheme if self._has(site, move.scheme) else None
            for site in move.sites
            if bits_of(move.scheme) > bits_of(self._schemes[site])
        }

    def _bargain(self, move: Move) -> float:
        changes = self._changes(move)
        cost = sum(
            self._prices[site] * (bits_of(scheme) - bits_of(self._schemes[site]))
            for site, scheme in changes.items()
        )
        gain = sum(
            self._noise(source, {}) - self._noise(source, changes)
            for source in self._touched(changes)
        )
        return gain / cost if cost else 0

    def _touched(self, sites: Iterable[Site]) -> list[Source]:
        return list(dict.fromkeys(source for site in sites for source in self._sources[site]))

    def _noise(self, source: Source, changes: Choice) -> float:
        sites = self._sites[source]
        before = min(self._bits(source, self._initial[site]) for site in sites)
        after = min(self._bits(source, changes.get(site, self._schemes[site])) for site in sites)
        return 0 if after == _FLOAT_BITS else self._harm[source] * 4.0 ** (before - after)

    def _bits(self, source: Source, scheme: Scheme | None) -> int:
        node = source.value.producer
        is_filter = isinstance(source, Weights) and node and self._recipe.layer_of(node)
        return scheme.weights.dtype.bits if scheme and is_filter else bits_of(scheme)


def _sites_of(source: Source, graph: Graph, recipe: Recipe) -> tuple[Site, ...]:
    """All that must be widened to be rid of the noise.

    An activation is as coarse as its producer and each of its readers, and beyond an operator that
    hands its grid on, as coarse as the readers there.
    """
    first = source.value.producer
    if isinstance(source, Weights):
        return (first,) if first else ()
    sites: dict[Site, None] = {first or source.value: None}
    carriers = {source.value}
    pending = [source.value]
    for value in pending:
        if value.is_output:
            sites[value] = None
        for user in (user for user in value.users if user.results):
            sites[user] = None
            if recipe.tie_of(user) is not Tie.NONE:
                pending += [result for result in user.results if result not in carriers]
                carriers.update(user.results)
    return tuple(sites)


def _prices(graph: Graph, recipe: Recipe) -> dict[Site, float]:
    """What a further bit costs: the sum of a site's shares of the work, weights and operators."""
    nodes = graph.nodes
    work = {node: products_of(node, recipe) for node in nodes}
    weights = {node: sum(value.stored_bytes for value in node.values) for node in nodes}
    all_work, all_weights = sum(work.values()) or 1, sum(weights.values()) or 1
    share_of_one = 1 / (len(nodes) or 1)
    interface: list[Value] = [*graph.inputs, *graph.outputs]
    prices: dict[Site, float] = {
        node: work[node] / all_work + weights[node] / all_weights + share_of_one for node in nodes
    }
    return prices | {value: size_of(value) / all_work + share_of_one for value in interface}
