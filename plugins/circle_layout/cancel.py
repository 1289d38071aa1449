"""Views cancel across regions: operators take whichever layout leaves the fewest views."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator

from circle_core import Graph, Node, Pass, Shape, Value, ops

from . import forward
from .index_map import (
    SAFE_RANK,
    ViewStep,
    ViewSteps,
    inverse,
    matching_perm,
    without_ones,
)
from .moves import Layout, Move, try_move
from .permutation import Permutation, UnitAxes
from .regions import RegionMove
from .regrouping import Regrouping
from .views import Cost, source_of, step_of

_ROUNDING = (ops.Mean, ops.Sum, ops.ReduceProd, ops.ResizeBilinear)
"""Their integer kernels round differently along different axes."""
_FUSIBLE = (ops.Arithmetic, ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Minimum, ops.Maximum)
_FORWARDING = {each.name for each in forward.PASSES}
"""They push views downstream, whether or not that pays."""


class CancelViews(Pass):
    repeats = True

    def layouts(self, shape: Shape, step: ViewStep) -> tuple[Layout, Layout] | None:
        """The layouts in which the operators before a view, and those after it, don't need it."""
        raise NotImplementedError

    def run(self, graph: Graph) -> bool:
        places = {node: place for place, node in enumerate(graph)}
        explored: dict[Layout, set[Node]] = defaultdict(set)
        # What has moved waits for the next run, or a growing region would move again and again.
        moved: dict[Node, int] = {}
        for layout, seed in self._seeds(graph):
            moves = _connected(layout, seed, explored, moved)
            moves.sort(key=lambda move: places[move.node])
            options = filter(self._pays, _candidates(moves, places)) if moves else ()
            if best := min(options, key=lambda region: region.cost, default=None):
                made = best.apply(self)
                places |= made
                moved |= made
        return bool(moved)

    def _seeds(self, graph: Graph) -> Iterator[tuple[Layout, Node]]:
        for view in graph:
            step = step_of(view)
            if step and (layouts := self.layouts(source_of(view).shape, step)):
                upstream, downstream = layouts
                neighbours = [(downstream, user) for user in view.result.users]
                for layout, node in [(upstream, source_of(view).producer), *neighbours]:
                    if node and node.graph is graph and node.results:
                        yield layout, node

    def _pays(self, region: RegionMove) -> bool:
        if region.duplicates_weights:
            return False
        if region.cost.is_saving:  # but moving views upstream would undo the forwarding passes
            return region.only_sinks or _FORWARDING.isdisjoint(self.context.pipeline.passes)
        return region.cost == Cost() and region.only_sinks and _allows_fusion(region)


class CancelTransposes(CancelViews):
    """Runs whole regions of operators in the order of axes that needs the fewest transposes.

    It needn't be told the layout, and never leaves more transposes, or larger ones, than it found.
    Regions consist of elementwise operators, pads, slices, splits, joins, reductions and resizes.
    Convolutions and pools follow a swap of height and width.
    """

    name = "cancel_transposes"

    def layouts(self, shape: Shape, step: ViewStep) -> tuple[Layout, Layout] | None:
        perm = step.perm
        if len(shape) == len(step.shape) and without_ones(shape) == without_ones(step.shape):
            perm = perm or matching_perm(shape, step.shape)
        return (Permutation(perm), Permutation(inverse(perm))) if perm else None


class CancelReshapes(CancelViews):
    """reshape(f(reshape(x), reshape(y)))  =  f(x, y), wherever that leaves fewer reshapes

    f is any region of elementwise operators, reductions, Softmax and BatchMatMul.
    """

    name = "cancel_reshapes"

    def layouts(self, shape: Shape, step: ViewStep) -> tuple[Layout, Layout] | None:
        if step.perm:
            return None
        return Regrouping.between(shape, step.shape), Regrouping.between(step.shape, shape)


class CancelUnitAxes(CancelViews):
    """squeeze(f(expand_dims(x)))  =  f(x), and the other way round, where that leaves fewer views

    Converters wrap each 1-D convolution in such a pair. f is any region that `cancel_transposes`
    can move.
    """

    name = "cancel_unit_axes"

    def layouts(self, shape: Shape, step: ViewStep) -> tuple[Layout, Layout] | None:
        if step.perm or len(shape) == len(step.shape):
            return None
        if len(shape) < len(step.shape):
            return UnitAxes.both_ways(shape, step.shape)
        pair = UnitAxes.both_ways(step.shape, shape)
        return pair and (pair[1], pair[0])


def _connected(
    layout: Layout, seed: Node, explored: dict[Layout, set[Node]], barred: Container[Node]
) -> list[Move]:
    """The moves of all that can follow the layout, and is joined to `seed` by such operators."""
    moves: dict[Node, Move] = {}
    pending = [(layout, seed)]
    forks: set[Value] = set()
    while pending:
        layout, node = pending.pop()
        if node in explored[layout] or node in moves or node in barred or not node.results:
            continue
        explored[layout].add(node)
        if not ((move := try_move(layout, node)) and _is_harmless(move)):
            continue
        moves[node] = move
        for value, steps in (move.operands | move.results).items():
            neighbours: list[Node | None]
            neighbours = [*value.users] if value in move.results else [value.producer]
            # Branches that start at one view can only get rid of it together.
            if value in move.operands and value not in forks and step_of(value.producer):
                forks.add(value)
                neighbours += value.users
            if onward := _layout_beyond(layout, steps):
                pending += [(onward, neighbour) for neighbour in neighbours if neighbour]
    return list(moves.values())


def _layout_beyond(layout: Layout, steps: ViewSteps) -> Layout | None:
    """A tensor of another rank has a permutation of its own, which may leave it as it is."""
    if not isinstance(layout, Permutation):
        return layout
    perm = steps[-1].perm or ()
    return None if perm == tuple(sorted(perm)) else Permutation(perm)


def _is_harmless(move: Move) -> bool:
    if isinstance(move.node, _ROUNDING) and move.node.result.is_quantized:
        return False
    return all(
        len(steps[-1].shape) <= max(value.rank, SAFE_RANK)
        for value, steps in (move.operands | move.results).items()
        if value.rank >= move.node.result.rank
    )


def _candidates(moves: list[Move], places: dict[Node, int]) -> Iterator[RegionMove]:
    """All of a connected set, and its parts that lie after or before views that would vanish."""
    whole = RegionMove(moves, places)
    yield whole
    fed = {value for (value, _), entry in whole.entries.items() if entry.cost < Cost()}
    drained = {old for old, ways in whole.exits.items() if any(way.cost < Cost() for way in ways)}
    tried = [moves, []]
    for part in (
        _spread(moves, fed, all, _computed_operands, lambda move: move.results),
        _spread(moves, fed, any, _computed_operands, lambda move: move.results),
        _spread(moves[::-1], drained, any, lambda move: move.results, _computed_operands)[::-1],
    ):
        if part not in tried:
            tried.append(part)
            yield RegionMove(part, places)


def _spread(
    moves: list[Move],
    start: set[Value],
    enough: Callable[[Iterable[bool]], bool],
    near_side: Callable[[Move], Iterable[Value]],
    far_side: Callable[[Move], Iterable[Value]],
) -> list[Move]:
    """The moves that a wave from `start` reaches, if it needs `enough` of each one's near side."""
    reached, part = set(start), []
    for move in moves:
        if enough(value in reached for value in near_side(move)):
            part.append(move)
            reached.update(far_side(move))
    return part


def _computed_operands(move: Move) -> list[Value]:
    return [value for value in move.operands if not value.is_constant]


def _allows_fusion(region: RegionMove) -> bool:
    """Whether a view leaves its place between a layer and an operator that the layer may absorb."""
    return any(
        entry.cost < Cost()
        and isinstance(entry.source.producer, ops.Activated)
        and isinstance(user := value.sole_user, _FUSIBLE)
        and len(_computed_operands(region.moves[user])) == 1
        for (value, _), entry in region.entries.items()
    )


PASSES: list[type[Pass]] = [CancelTransposes, CancelReshapes, CancelUnitAxes]
