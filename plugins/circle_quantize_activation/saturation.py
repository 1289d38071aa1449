"""Ranges that reach further than any of their readers can tell apart."""

from __future__ import annotations

import math
from collections.abc import Mapping

from circle_core import Graph, Node, QParam, Value, ops
from circle_quantization.api import Stage, is_float_activation, range_of

Band = tuple[float, float]

_EVERYTHING = -math.inf, math.inf
_BANDS: dict[type[Node], Band] = {
    ops.HardSwish: (-3, math.inf),
    ops.Relu0To1: (0, 1),
    **{ops.ACTIVATION_OPERATORS[activation]: band for activation, band in ops.CLAMPS.items()},
}
"""Beyond its band, each of these functions is constant."""


class NarrowSaturatedRanges(Stage):
    """Cuts a range off where all its readers saturate, as Logistic, Tanh and HardSwish do.

    Their results stay the same to half a step, and the levels go to the numbers that matter.
    """

    name = "narrow_saturated_ranges"
    needs = ("trained ranges", "wider operators")

    def run(self, graph: Graph) -> bool:
        changed = False
        bands: dict[Value, Band] = {}
        for node in reversed(graph):
            for value in filter(is_float_activation, node.results):
                bands[value] = _union([self.band_of(user, bands) for user in value.users])
                changed |= _narrow(value, bands[value])
        return changed

    def band_of(self, reader: Node, bands: Mapping[Value, Band]) -> Band:
        """The numbers that make a difference to it. `bands` has those of the later tensors."""
        if band := _BANDS.get(type(reader)):  # in float too
            return band
        scheme = self.recipe.scheme_of(reader) if reader.results else None
        if not (scheme and scheme.activations):
            return _EVERYTHING
        if isinstance(reader, ops.MovesData):
            return _union([bands.get(result, _EVERYTHING) for result in reader.results])
        if isinstance(reader, ops.Logistic | ops.Tanh):
            # From here on, 1 - logistic(x) is under half a step. Tanh is twice as steep.
            reach = math.log(2 ** (scheme.dtype.bits + 1)) / (1 + isinstance(reader, ops.Tanh))
            return -reach, reach
        return _EVERYTHING


def _union(bands: list[Band]) -> Band:
    lows, highs = zip(*bands or [_EVERYTHING], strict=True)
    return min(lows), max(highs)


def _narrow(value: Value, band: Band) -> bool:
    """A grid from training stays as it is."""
    recorded = range_of(value)
    if recorded is None or (value.qparam and value.qparam.scale):
        return False
    low, high = (min(max(end, band[0]), band[1]) for end in recorded)
    if (low, high) == recorded:
        return False
    value.qparam = QParam(min=low, max=high)
    return True
