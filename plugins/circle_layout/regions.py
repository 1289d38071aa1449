"""A set of operators changes its layout at once: what that costs at its border, and doing it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from circle_core import Context, Graph, Node, Value

from .index_map import Steps, simplest
from .moves import Move
from .views import REACH, Cost, Route, rearranged, route, step_of, viewed, would_duplicate

Operand = tuple[Value, Steps]
"""A value in the layout in which an operator will read it."""


class Exit(NamedTuple):
    """`steps` turn a result in the new layout into `replaced`: its old self, or a view of that."""

    replaced: Value
    steps: Steps
    cost: Cost


class Region:
    """Operators that would move to another layout, and the views that its border then needs.

    Args:
        moves: In the order of execution.
        places: The position of each node in that order.
    """

    def __init__(self, moves: list[Move], places: Mapping[Node, int]) -> None:
        self.moves = {move.node: move for move in moves}
        self.places = places
        self._merged_views: set[Node] = set()
        self.exits = {
            result: list(self._exits(result, move)) for move in moves for result in move.results
        }
        readers: dict[Operand, dict[Node, None]] = defaultdict(dict)
        for move in moves:
            for value, steps in move.operands.items():
                if not self._flows_into(move.node, value):
                    readers[value, steps][move.node] = None
        self.entries = {
            operand: self._entry(*operand, nodes)
            for operand, nodes in readers.items()
            if not operand[0].is_constant
        }
        self.duplicates_weights = any(
            value.is_constant and simplest(value.shape, steps) and would_duplicate(value, nodes)
            for (value, steps), nodes in readers.items()
        )
        costs = [way.cost for ways in self.exits.values() for way in ways]
        self.cost = Cost.total([*costs, *(way.cost for way in self.entries.values())])

    @property
    def only_sinks(self) -> bool:
        """Whether views only move downstream, or vanish."""
        return not any(
            entry.steps or entry.cost == Cost() != Cost.of(simplest(value.shape, steps))
            for (value, steps), entry in self.entries.items()
        )

    def _flows_into(self, user: Node, value: Value) -> bool:
        """Whether `value` passes from one of the region's operators to `user`, needing no view."""
        maker = self.moves.get(value.producer) if value.producer else None
        reader = self.moves.get(user)
        return bool(maker and reader and maker.results[value] == reader.operands.get(value))

    def _entry(self, value: Value, steps: Steps, readers: Mapping[Node, None]) -> Route:
        way = route(value, steps, readers, avoiding=self._merged_views)
        if len(way.steps) == 1:
            first = self.places[next(iter(readers))]
            for twin in way.source.users:
                if (
                    step_of(twin) == way.steps[0]
                    and self.places[twin] < first
                    and twin.operands[0] is way.source
                    and twin not in self._merged_views
                    and not any(user in self.moves or step_of(user) for user in twin.result.users)
                ):
                    return Route(twin.result, (), Cost.total([way.cost, Cost.of((), way.steps)]))
        return way

    def _exits(self, result: Value, move: Move) -> Iterator[Exit]:
        back, shape = move.way_back(result), move.results[result][-1].shape
        needs_old_self, is_claimed = False, result.is_output
        for user in result.users:
            if self._flows_into(user, result):
                continue
            options = list(self._through_views(user, result, back))
            if is_claimed:  # the new result cannot be two outputs
                options = [way for way in options if way[0].steps or not way[0].replaced.is_output]
            best, views = min(options, key=lambda way: way[0].cost, default=(None, []))
            if best is None or best.cost > Cost():
                needs_old_self = True
                continue
            is_claimed |= not best.steps and best.replaced.is_output
            self._merged_views.update(views)
            yield best
        if needs_old_self:
            steps = simplest(shape, back)
            yield Exit(result, steps, Cost.of(steps))

    def _through_views(
        self, user: Node | None, result: Value, back: Steps
    ) -> Iterator[tuple[Exit, list[Node]]]:
        """The exits that merge the way back with the first one, two or three views after it."""
        shape = self.moves[result.producer].results[result][-1].shape  # type: ignore[index]
        views: list[Node] = []
        passed: Steps = ()
        while len(views) < REACH and user and (step := step_of(user)):
            views, passed = [*views, user], (*passed, step)
            steps = simplest(shape, back + passed)
            yield Exit(user.result, steps, Cost.of(steps, passed)), views
            user = user.result.sole_user

    def apply(self, graph: Graph, context: Context) -> dict[Node, int]:
        """Makes the move, unless the target forbids it. Gives the new nodes, with their places."""
        made: dict[Node, int] = {}
        moved: dict[Operand, Value] = {}
        replacements: dict[Value, Value] = {}
        for node, move in self.moves.items():
            build = context.builder(graph, before=node)
            for operand in move.operands.items():
                if operand not in moved:
                    entry = self.entries.get(operand)
                    moved[operand] = entry.follow(build) if entry else rearranged(*operand)
            twin = move.make(build, {each[0]: moved[each] for each in move.operands.items()})
            for old, new in zip(node.results, twin.results, strict=True):
                moved[old, move.results[old]] = new
                for way in self.exits[old]:
                    replacements[way.replaced] = viewed(build, new, way.steps)
            made |= dict.fromkeys(build.created, self.places[node])

        if not all(map(context.target.supports, made)):
            graph.remove_dead_nodes(made)
            return {}
        for move in self.moves.values():
            for old, steps in move.results.items():
                if old not in replacements:  # settings for single layers go by name
                    moved[old, steps].name = old.name
        for old, new in replacements.items():
            graph.substitute(old, new)
        graph.remove_dead_nodes([*self.moves, *self._merged_views])
        return made
