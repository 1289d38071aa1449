"""A set of operators changes its layout at once: what that costs at its border, and doing it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from circle_core import Node, Pass, Shape, Value

from .index_map import ViewSteps, simplest
from .moves import Move
from .views import (
    REACH,
    Cost,
    Route,
    rearranged,
    route,
    source_of,
    step_of,
    viewed,
)

Operand = tuple[Value, ViewSteps]
"""A value in the layout in which an operator will read it."""


class Exit(NamedTuple):
    """`steps` turn a result in the new layout into `replaced`: its old self, or a view of that."""

    replaced: Value
    steps: ViewSteps
    cost: Cost
    merged_views: tuple[Node, ...] = ()

    @property
    def makes_an_output(self) -> bool:
        """Whether the new result itself becomes an output, which it can only once."""
        return not self.steps and self.replaced.is_output


class RegionMove:
    """Operators that would move to another layout, and the views that its border then needs.

    Args:
        moves: In the order of execution.
        places: The position of each node in that order.

    Attributes:
        entries: How each computed operand from outside gets into the new layout.
        exits: For each result, how the outside gets what it read before.
        cost: What the move would add to the graph, less what it would remove.
    """

    def __init__(self, moves: list[Move], places: Mapping[Node, int]) -> None:
        self.moves = {move.node: move for move in moves}
        self.places = places
        self.exits = {old: self._exits(old, move) for move in moves for old in move.results}
        exits = [way for ways in self.exits.values() for way in ways]
        self._merged_views = dict.fromkeys(view for way in exits for view in way.merged_views)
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
            value.is_constant and simplest(value.shape, steps) and value.would_duplicate(nodes)
            for (value, steps), nodes in readers.items()
        )
        entry_costs = [way.cost for way in self.entries.values()]
        self.cost = Cost.total([*entry_costs, *(way.cost for way in exits)])

    @property
    def only_sinks(self) -> bool:
        """Whether views only move downstream, or vanish."""
        return all(
            not entry.steps and (entry.cost < Cost() or not simplest(value.shape, steps))
            for (value, steps), entry in self.entries.items()
        )

    def _flows_into(self, user: Node, value: Value) -> bool:
        """Whether `value` passes from one of the region's operators to `user`, needing no view."""
        maker = self.moves.get(value.producer) if value.producer else None
        reader = self.moves.get(user)
        return bool(maker and reader and maker.results[value] == reader.operands.get(value))

    def _entry(self, value: Value, steps: ViewSteps, readers: Mapping[Node, None]) -> Route:
        way = route(value, steps, readers, avoiding=self._merged_views)
        if twin := self._earlier_twin(way, next(iter(readers))):
            return Route(twin.result, (), way.cost.plus(Cost.of((), way.steps)))
        return way

    def _earlier_twin(self, way: Route, reader: Node) -> Node | None:
        """A view that takes this route already, runs before `reader`, and outlasts the move."""
        for view in way.source.users if len(way.steps) == 1 else ():
            if (
                step_of(view) == way.steps[0]
                and source_of(view) is way.source
                and self.places[view] < self.places[reader]
                and view not in self._merged_views
                and not any(user in self.moves or step_of(user) for user in view.result.users)
            ):
                return view
        return None

    def _exits(self, result: Value, move: Move) -> list[Exit]:
        """What the outside needs of a result. Views that read it merge with the way back."""
        shape, back = move.results[result][-1].shape, move.way_back(result)
        exits: list[Exit] = []
        needs_old_self, is_an_output = False, result.is_output
        steps = simplest(shape, back)
        old_self = Exit(result, steps, Cost.of(steps))
        outside = [user for user in result.users if not self._flows_into(user, result)]
        for user in outside:
            options = [
                way
                for way in _exits_through(user, shape, back)
                if (way.cost <= Cost() or (len(outside) == 1 and way.cost < old_self.cost))
                and not (is_an_output and way.makes_an_output)
            ]
            if best := min(options, key=lambda way: way.cost, default=None):
                exits.append(best)
                is_an_output |= best.makes_an_output
            else:
                needs_old_self = True
        return [*exits, old_self] if needs_old_self else exits

    def apply(self, owner: Pass) -> dict[Node, int]:
        """Makes the move, unless the target forbids it. Gives the new nodes, with their places."""
        made: dict[Node, int] = {}
        moved: dict[Operand, Value] = {}
        bypassed = (
            value.producer for (value, _), way in self.entries.items() if way.source is not value
        )
        with owner.transaction(*self.moves, *self._merged_views, *filter(None, bypassed)) as edit:
            build = edit.build
            for node, move in self.moves.items():
                build.before = node
                for operand in move.operands.items():
                    if operand not in moved:
                        entry = self.entries.get(operand)
                        moved[operand] = entry.follow(build) if entry else rearranged(*operand)
                operands = {value: moved[value, steps] for value, steps in move.operands.items()}
                for old, new in zip(node.results, move.make(build, operands).results, strict=True):
                    moved[old, move.results[old]] = new
                    if all(way.replaced is not old for way in self.exits[old]):
                        new.name = old.name  # settings for single layers go by name
                    for way in self.exits[old]:
                        last_view = way.merged_views[-1] if way.merged_views else None
                        edit.replace(way.replaced, viewed(build, new, way.steps, like=last_view))
                made |= dict.fromkeys(build.created[len(made) :], self.places[node])
        return made if edit else {}


def _exits_through(user: Node | None, shape: Shape, back: ViewSteps) -> Iterator[Exit]:
    """The exits that replace ever more of the chain of views that begins with `user`."""
    views: tuple[Node, ...] = ()
    passed: ViewSteps = ()
    while len(views) < REACH and user and (step := step_of(user)):
        views, passed = (*views, user), (*passed, step)
        steps = simplest(shape, back + passed)
        yield Exit(user.result, steps, Cost.of(steps, passed), views)
        user = user.result.sole_user
