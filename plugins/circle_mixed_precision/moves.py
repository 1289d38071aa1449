"""Puts the ways to widen a model in order: most noise removed for the least price first.

No model is run here. Each further bit is taken to quarter the noise that a source was measured to
cause, and the noises to add up.
"""

from __future__ import annotations

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

from circle_core import DType, Graph, Module, Node, Value
from circle_quantization.api import Recipe, Scheme, Tie
from circle_report.api import Source

from .choices import Choice, Chooser, Site, bits_of, width_of
from .prices import Prices

Move = tuple[tuple[Site, Scheme | None], ...]
"""Gives each of some sites a scheme, unless it has a wider one already."""

_UNSEEN = 1e-6
"""The least share of the noise that a source counts for: other samples may show it."""
_LEAST_PRICE = 1e-9
"""What a move counts as that costs nothing, or saves conversions."""


def choice_of(moves: Iterable[Move]) -> Choice:
    steps = (step for move in moves for step in move)
    return dict(sorted(steps, key=lambda step: width_of(step[1])))


class Planner:
    """Weighs each source's `harm` against the price of widening its sites.

    Args:
        ladder: The schemes that a site may move to, narrowest first; None is float32.
    """

    def __init__(
        self,
        chooser: Chooser,
        graph: Graph,
        harm: Mapping[Source, float],
        ladder: Sequence[Scheme | None],
    ) -> None:
        self._chooser, self._recipe, self._ladder = chooser, chooser.recipe, ladder
        floor = _UNSEEN * sum(harm.values())
        self._harm = {source: max(noise, floor) for source, noise in harm.items()}
        self._sites = {source: _sites_of(source, self._recipe) for source in harm}
        self._sources: defaultdict[Site, list[Source]] = defaultdict(list)
        for source, sites in self._sites.items():
            for site in sites:
                self._sources[site].append(source)
        everywhere = list(_sites_within(graph, chooser.module))
        self._free = dict.fromkeys(filter(chooser.is_free, everywhere))
        self._initial = {site: self._initial_scheme(site) for site in everywhere}
        self._prices = Prices(chooser, self._initial)

    def ordered_moves(self, first: Sequence[Move] = ()) -> list[Move]:
        """Greedy: after the `first`, each is the best bargain once those before it are made."""
        order, schemes = list(first), self._schemes_after(first)
        candidates = {
            source: [self.move(sites, rung) for rung in self._ladder]
            for source, sites in self._sites.items()
        }
        bargains = {
            move: self._bargain(move, schemes) for moves in candidates.values() for move in moves
        }
        while bargains and bargains[best := max(bargains, key=bargains.__getitem__)] > 0:
            order.append(best)
            schemes |= _changes(best, schemes)
            # Only a move that shares a source with this one is worth something else now.
            near = (site for source in self._touched(dict(best)) for site in self._sites[source])
            for source in self._touched(near):
                bargains |= {move: self._bargain(move, schemes) for move in candidates[source]}
        return order

    def move(self, sites: Iterable[Site] | None, rung: Scheme | None) -> Move:
        """Gives the free ones of some sites, or of all, their cheapest scheme from `rung` upwards.

        One that has no kernel for any keeps its own.
        """
        free = [site for site in sites or self._free if site in self._free]
        allowed = self._ladder[self._ladder.index(rung) :]
        schemes: dict[Site, Scheme | None] = {}
        for node in (site for site in free if isinstance(site, Node)):
            if runnable := [each for each in allowed if self._chooser.can_have(node, each)]:
                schemes[node] = min(runnable, key=partial(self._prices.of_site, node))
            else:
                schemes[node] = self._initial[node]
        widest = max([rung, *schemes.values()], key=width_of)
        outer = widest if widest and widest.activations else None
        return tuple((site, schemes.get(site, outer)) for site in free)

    def noise(self, moves: Iterable[Move]) -> float:
        """The estimate of what is left after the moves, relative to the signal."""
        schemes = self._schemes_after(moves)
        return sum(self._noise(source, schemes) for source in self._harm)

    def price(self, moves: Iterable[Move]) -> float:
        """That of the whole model after the moves."""
        return self._prices.of_sites(self._initial, self._schemes_after(moves).__getitem__)

    def _schemes_after(self, moves: Iterable[Move]) -> dict[Site, Scheme | None]:
        return self._initial | _changes(choice_of(moves).items(), self._initial)

    def _initial_scheme(self, site: Site) -> Scheme | None:
        if isinstance(site, Node):
            return self._chooser.scheme_of(site)
        # A type that the user gave an input or an output doesn't hold its operator back.
        return self._recipe.scheme if site in self._free else None

    def _bargain(self, move: Move, schemes: dict[Site, Scheme | None]) -> float:
        changes = _changes(move, schemes)
        before, after = schemes, ChainMap(changes, schemes)
        gain = sum(
            self._noise(source, before) - self._noise(source, after)
            for source in self._touched(changes)
        )
        old, new = (self._prices.of_sites(changes, each.__getitem__) for each in (before, after))
        return gain / max(new - old, _LEAST_PRICE)

    def _touched(self, sites: Iterable[Site]) -> list[Source]:
        return list(dict.fromkeys(source for site in sites for source in self._sources[site]))

    def _noise(self, source: Source, schemes: Choice) -> float:
        before, after = (
            min(self._bits(source, each[site]) for site in self._sites[source])
            for each in (self._initial, schemes)
        )
        is_exact = before < after == DType.FLOAT32.bits
        return 0 if is_exact else self._harm[source] * 4.0 ** (before - after)

    def _bits(self, source: Source, scheme: Scheme | None) -> int:
        node = source.value.producer
        if source.is_weights and node:
            return self._chooser.bits_of_weights(node, scheme)
        return bits_of(scheme)


def _changes(
    steps: Iterable[tuple[Site, Scheme | None]], schemes: Choice
) -> dict[Site, Scheme | None]:
    return {site: scheme for site, scheme in steps if width_of(scheme) > width_of(schemes[site])}


def _sites_within(graph: Graph, module: Module) -> Iterator[Site]:
    """With those of the graphs that it calls."""
    for each in (graph, *module.called_by(graph)):
        yield from (*each.inputs, *each.outputs)
        yield from (node for node in each if node.results)


def _sites_of(source: Source, recipe: Recipe) -> tuple[Site, ...]:
    """All that must be widened to be rid of the noise.

    An activation is as coarse as its producer and each of its readers, and beyond an operator that
    hands its grid on, as coarse as the readers there.
    """
    first = source.value.producer
    if source.is_weights:
        return (first,) if first else ()
    sites: dict[Site, None] = {first or source.value: None}
    carriers = {source.value}
    pending: list[Value] = [source.value]
    for value in pending:
        if value.is_output:
            sites[value] = None
        for user in (user for user in value.users if user.results):
            sites[user] = None
            if recipe.tie_of(user) is not Tie.NONE:
                pending += [result for result in user.results if result not in carriers]
                carriers.update(user.results)
    return tuple(sites)
