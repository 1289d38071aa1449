"""The stage that gives more bits to a norm, and to the residual stream that it lies in."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from circle_core import Module, Node, ops
from circle_quantization.api import Scheme, Stage, is_float_activation, range_of
from circle_quantize_weights.api import keep_rows_float

from .norms import Norm, find_norms

_STREAM = ops.Elementwise, ops.View, ops.Transpose, ops.Mean, ops.Sum, ops.ReduceMax
"""They hand an outlier channel on as it is. A layer with weights ends it."""
_LEVELS_FOR_A_SMOOTHED_SIDE = 512.0
"""Stands for any need that 8 bits don't meet and 16 do."""
_SMOOTHING = 2
"""Factors that change a tensor's range so much more than their median would are for its outliers."""


class WidenNorms(Stage):
    """Gives 16 bits or float to a norm whose squares would drown the variance of a quiet token.

    The operators that carry the same outliers go with it, up to the nearest layers: the residual
    sums, the gains, and the factors by which `--effort high` has smoothed a layer's channels.
    """

    name = "widen_norms"
    needs = ("ranges",)
    provides = ("wider operators",)

    def run_module(self, module: Module) -> bool:
        norms = {graph: list(find_norms(graph)) for graph in module.graphs}
        if not (any(norms.values()) and self.recipe.scheme.activations):
            return False
        self.widened: Counter[str] = Counter()
        for graph in module.graphs:
            needs = dict.fromkeys(filter(_smooths, graph), _LEVELS_FOR_A_SMOOTHED_SIDE)
            for norm in norms[graph]:
                needs |= dict.fromkeys([*norm.adjustments, norm.root], _levels_for(norm))
            for node in graph:
                if isinstance(node, ops.StablehloComposite):
                    inner = norms[module.graphs[node.decomposition_subgraph_index]]
                    needs |= {node: max(map(_levels_for, inner))} if inner else {}
            for stream, levels in _streams(needs):
                self.widen(stream, levels)
        for dtype, count in self.widened.items():
            self.context.note(
                f"{count} operators in and around norms get {dtype}, for their outliers"
            )
        return False

    def widen(self, stream: list[Node], levels: float) -> None:
        recipe = self.recipe
        if levels <= _levels_of(recipe.scheme):
            return
        free = [
            node
            for node in stream
            if recipe.scheme_of(node) and not recipe.selection.has_setting(node)
        ]
        must_be_integer = recipe.selection.prefers_integers
        wider = recipe.selection.wider(despite_cautions=must_be_integer)
        squares = [node for node in free if isinstance(node, ops.SquaredDifference)]
        if must_be_integer and wider and any(recipe.obstacle(node, wider) for node in squares):
            return  # more bits around squares that keep their 8 would only cost time
        is_enough = (
            wider
            and levels <= _levels_of(wider)
            and not any(recipe.obstacle(node, wider) for node in free)
        )
        for node in free:
            if not (is_enough or must_be_integer):
                recipe.keep_float(node, "it carries a norm's outliers")
            elif wider and not recipe.obstacle(node, wider):
                recipe.assign(node, wider)
                self.widened[str(wider.dtype)] += 1
        if not must_be_integer:  # one scale for a whole table would undo much of the gain
            for source in {value.producer for node in free for value in node.values}:
                if source:
                    keep_rows_float(recipe, source)


def _levels_of(scheme: Scheme) -> int:
    """For numbers that are never negative, as squares are."""
    assert scheme.activations is not None
    lowest, highest = scheme.activations.limits
    return highest if scheme.activations.symmetric else highest - lowest


def _levels_for(norm: Norm) -> float:
    """With so many, one step of the squares is the least variance. That costs it up to 7%."""
    squares, totals = range_of(norm.squares), range_of(norm.total)
    radicands = range_of(norm.root.values[0])
    if not (squares and totals and radicands and radicands[1] > 0 and totals[1] > 0):
        return 0
    is_sum = isinstance(norm.total.producer, ops.Sum)
    count = norm.squares.default_size / norm.total.default_size if is_sum else 1
    least_variance = totals[1] / count * radicands[0] / radicands[1]
    return squares[1] / least_variance if least_variance > 0 else math.inf


def _smooths(node: Node) -> bool:
    """Whether it multiplies each channel by a factor, so that a layer's side has no outliers."""
    if not (isinstance(node, ops.Mul) and node.y.is_constant and node.y.size > 1):
        return False
    before, after = (max(map(abs, range_of(value) or [0])) for value in (node.x, node.result))
    expected = before * float(np.median(np.abs(node.y.data)))
    if isinstance(node.x.producer, ops.FullyConnected):
        return after > _SMOOTHING * expected
    feeds_layers = all(isinstance(user, ops.FullyConnected) for user in node.result.users)
    return feeds_layers and expected > _SMOOTHING * after


def _streams(needs: dict[Node, float]) -> Iterator[tuple[list[Node], float]]:
    """The connected operators around each of the nodes, with the most that any of them needs."""
    seen: set[Node] = set()
    for seed in needs:
        stream = [] if seed in seen else [seed]
        seen.add(seed)
        for node in stream:
            for value in filter(is_float_activation, node.values):
                for neighbour in (value.producer, *value.users):
                    is_carrier = isinstance(neighbour, _STREAM) or neighbour in needs
                    if neighbour and is_carrier and neighbour not in seen:
                        seen.add(neighbour)
                        stream.append(neighbour)
        if stream:
            yield stream, max(needs.get(node, 0) for node in stream)
