"""Attention masks, whose -1e9 would leave the scores a single level."""

from __future__ import annotations

import math

import numpy as np

from circle_core import DType, Graph, Node, QParam, Value, ops
from circle_quantization.api import Stage, range_of

_MASKING = 5e3
"""From this size on a number is a mask. The least in common use is 1e4."""
_CARRIERS = (
    ops.MovesData, ops.Concatenation, ops.Pack, ops.Select, ops.SelectV2, ops.Minimum, ops.Maximum,
    ops.Add, ops.Sub, ops.Mul,
)  # fmt: skip

Span = tuple[float, float]


def is_masking(value: Value) -> bool:
    """Whether a float tensor is known to hold numbers of a mask's size."""
    if value.dtype is not DType.FLOAT32:
        return False
    if value.is_constant:
        return bool(value.scan(lambda data: np.any(np.abs(data) >= _MASKING)))
    recorded = range_of(value)
    return recorded is not None and recorded[0] <= -_MASKING


class NarrowMasks(Stage):
    """Shrinks a mask ahead of a Softmax to just what makes the masked probabilities round to zero."""

    name = "narrow_masks"
    after = ("calibrate",)

    def run(self, graph: Graph) -> bool:
        softmaxes = [
            (node, scheme.activations.dtype.bits)
            for node in graph
            if isinstance(node, ops.Softmax) and node.beta > 0
            if (scheme := self.recipe.scheme_of(node)) and scheme.activations
        ]
        spans = _unmasked_spans(graph, [node for node, _ in softmaxes])
        # Even if all of a row but one element is masked, together they stay under half a level.
        margins = {
            node: math.log(2 ** (bits + 1) * (node.input.shape[-1] or 1024)) / node.beta
            for node, bits in softmaxes
            if node.input in spans and node.input.rank
        }
        if not margins:
            return False
        depth = max(spans[node.input][1] - spans[node.input][0] + margins[node] for node in margins)
        for value, (low, high) in spans.items():
            if not value.is_constant:
                reach = _margin_of(value, margins) or depth
                value.qparam = QParam(min=low - reach, max=high)
        carriers = {value.producer for value in spans if value.producer}
        if all(
            value.users <= carriers | margins.keys() for value in spans if not value.is_constant
        ):
            for node in carriers:
                node.set_operands(
                    _shrunk(value, depth)
                    if value and value.is_constant and value in spans
                    else value
                    for value in node.operands
                )
        else:
            self.keep_float(spans, margins)
        return True

    def keep_float(self, spans: dict[Value, Span], margins: dict[Node, float]) -> None:
        """Others need the true numbers, so only the Quantize ahead of each Softmax may cut them."""
        for value in spans:
            for node in (value.producer, *value.users):
                if node and node not in margins:
                    self.recipe.assign(node, None)


def _unmasked_spans(graph: Graph, softmaxes: list[ops.Softmax]) -> dict[Value, Span]:
    """For each masked tensor on the way to a Softmax, the range of its other elements, with zero.

    Calibration cannot tell: it either counts the mask or, if that is the lowest float, hides it.
    """
    on_the_way = {node.input for node in softmaxes}
    for node in reversed(graph):
        if isinstance(node, _CARRIERS) and not on_the_way.isdisjoint(node.results):
            on_the_way.update(_float_operands(node))
    spans = {value: _own_span(value) for value in on_the_way if _is_mask(value)}
    for node in graph:
        if isinstance(node, _CARRIERS) and not spans.keys().isdisjoint(node.operands):
            for result in on_the_way.intersection(node.results):
                spans[result] = _span_of_result(node, spans)
    return spans


def _float_operands(node: Node) -> list[Value]:
    return [value for value in node.operands if value and value.dtype is DType.FLOAT32]


def _is_mask(value: Value) -> bool:
    """A constant or an input that holds little but a mask. Large scores are something else."""
    if value.is_constant:
        return is_masking(value)
    return not value.producer and (range_of(value) == (0, 0) or is_masking(value))


def _own_span(value: Value) -> Span:
    if value.is_constant:
        others = value.data[np.abs(value.data) < _MASKING]
        return float(others.min(initial=0)), float(others.max(initial=0))
    low, high = range_of(value) or (0, 0)
    return (min(low, 0) if low > -_MASKING else 0), max(high, 0)


def _span_of_result(node: Node, spans: dict[Value, Span]) -> Span:
    parts = [spans.get(value) or _own_span(value) for value in _float_operands(node)]
    if isinstance(node, ops.Mul):
        ends = [first * second for first in parts[0] for second in parts[1]]
    elif isinstance(node, ops.Add | ops.Sub):
        sign = 1 if isinstance(node, ops.Add) else -1
        ends = [first + sign * second for first in parts[0] for second in parts[1]]
    else:
        ends = [end for part in parts for end in part]
    return min(ends), max(ends)


def _margin_of(value: Value, margins: dict[Node, float]) -> float | None:
    """How far below its span a tensor may saturate, if nothing but a Softmax depends on it."""
    user = value.sole_user
    while isinstance(user, ops.View | ops.Transpose):
        user = user.result.sole_user
    return margins.get(user) if user else None


def _shrunk(mask: Value, depth: float) -> Value:
    return mask.derive(lambda data: np.where(np.abs(data) < _MASKING, data, np.sign(data) * depth))
