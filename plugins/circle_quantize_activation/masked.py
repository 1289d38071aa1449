"""Which tensors hold an attention mask, and the range of their other elements.

Calibration cannot tell: it either counts the mask or, if that is the lowest float, hides it.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import DType, Graph, Node, Value, ops
from circle_quantization.api import range_of

MASKING = 5e3
"""From this size on a number may be a mask. The least in common use is 1e4."""
_CARRIERS = (
    ops.MovesData, ops.Join, ops.Select, ops.SelectV2, ops.Minimum, ops.Maximum,
    ops.Add, ops.Sub, ops.Mul,
)  # fmt: skip
_SWITCHES: dict[tuple[float, float], int] = {(0, 0): 1, (0, 1): 1, (-1, 0): -1}
"""The ranges and signs of factors that turn a mask on and off. Others make plain numbers of it."""


class Masked(NamedTuple):
    """The range of the elements that aren't masked, with zero, and the sign of those that are.

    The sign is 0 if there are none, or if the large numbers turn out to be no mask.
    """

    low: float
    high: float
    sign: int


def is_masking(constant: Value) -> bool:
    return constant.dtype is DType.FLOAT32 and _of_constant(constant).sign < 0


def softmaxes_of(graph: Graph) -> list[ops.Softmax]:
    return [
        node
        for node in graph
        if isinstance(node, ops.Softmax) and node.beta > 0 and node.input.rank
    ]


def _scores_of(graph: Graph) -> list[Value]:
    """Where masks end: in a Softmax, or in a composite that hands them on to one."""
    scores = [node.input for node in softmaxes_of(graph)]
    for node in graph:
        if isinstance(node, ops.StablehloComposite) and graph.module:
            body = graph.module.graphs[node.decomposition_subgraph_index]
            reaching = _upstream(body, _scores_of(body))
            arguments = zip(_floats(node.operands), _floats(body.inputs), strict=False)
            scores += [given for given, taken in arguments if taken in reaching]
    return scores


def find_masked(graph: Graph) -> dict[Value, Masked]:
    """The tensors through which masks reach a Softmax."""
    scores = _scores_of(graph)
    found = {value: _of_source(value) for value in _upstream(graph, scores)}
    spoilt: list[Value] = []
    for node in graph:
        parts = [found.get(value) for value in _floats(node.operands)]
        if (
            isinstance(node, _CARRIERS)
            and node.result in found
            and any(part and part.sign for part in parts)
        ):
            outcome = _of_result(node, [part for part in parts if part])
            found.update(dict.fromkeys(node.results, outcome))
            spoilt += () if outcome.sign else node.results
    spoilt += [value for value in scores if found[value].sign > 0]
    return {} if spoilt else {value: masked for value, masked in found.items() if masked.sign}


def _upstream(graph: Graph, scores: Sequence[Value]) -> dict[Value, None]:
    values = dict.fromkeys(scores)
    for node in reversed(graph):
        if isinstance(node, _CARRIERS) and not values.keys().isdisjoint(node.results):
            values.update(dict.fromkeys((*_floats(node.operands), *node.results)))
    return values


def _floats(values: Iterable[Value | None]) -> list[Value]:
    return [value for value in values if value and value.dtype is DType.FLOAT32]


def _of_constant(constant: Value) -> Masked:
    """NaN counts as masked: it is what an exporter selects for a position beyond the mask's table."""
    data = np.nan_to_num(constant.data, nan=-MASKING)
    others = data[np.abs(data) < MASKING]
    sign = int(np.any(data >= MASKING)) - int(np.any(data <= -MASKING))
    return Masked(float(others.min(initial=0)), float(others.max(initial=0)), sign)


def _of_source(value: Value) -> Masked:
    """Masks start as constants, or as inputs that hold nothing but zeros besides."""
    if value.is_constant:
        return _of_constant(value)
    low, high = range_of(value) or (-MASKING, MASKING)
    if not value.producer and high == 0 and (low == 0 or low <= -MASKING):
        return Masked(0, 0, -1)
    return Masked(min(low, 0), max(high, 0), 0)


def _of_result(node: Node, parts: list[Masked]) -> Masked:
    if isinstance(node, ops.Mul):
        mask, factor = sorted(parts, key=lambda part: not part.sign)
        switch = _SWITCHES.get((factor.low, factor.high), 0)
        ends = mask.low * switch, mask.high * switch
        return Masked(min(ends), max(ends), 0 if factor.sign else mask.sign * switch)
    if isinstance(node, ops.Sub):
        parts = [parts[0], Masked(-parts[1].high, -parts[1].low, -parts[1].sign)]
    lows, highs, signs = zip(*parts, strict=True)
    sign = (1 in signs) - (-1 in signs)
    if isinstance(node, ops.Add | ops.Sub):
        return Masked(sum(lows), sum(highs), sign)
    return Masked(min(lows), max(highs), sign)
