"""Tensors that a Concatenation would have to requantize, because others read them too."""

from __future__ import annotations

import math

from circle_core import Graph, QParam, Tie, Value, ops
from circle_quantization.api import Stage, is_float_activation, range_of

_GREATEST_WIDENING = math.sqrt(2)
"""With steps s and S, a Quantize leaves the join the noise s² + S² and another reader s². One
shared step leaves both S², which is no more in all while S ≤ √2 s."""


class ShareJoinedRanges(Stage):
    """Widens a tensor's range to that of the Concatenation that reads it, if the two are close.

    That spares a Quantize, and its second rounding.
    """

    name = "share_joined_ranges"
    needs = ("ranges", "trained ranges", "wider operators")
    provides = ("shared ranges",)

    def run(self, graph: Graph) -> bool:
        widened: set[Value] = set()
        for node in reversed(graph):
            if not (isinstance(node, ops.Join) and Tie.BACKWARD in self.recipe.tie_of(node)):
                continue
            scheme, joined = self.recipe.scheme_of(node), range_of(node.result)
            if not (scheme and joined):
                continue
            for value in node.inputs:
                source = self.source_of(value)
                is_shared = source is not value or not value.sole_user
                if is_shared and source not in widened and self.may_widen(source, node):
                    source.qparam = QParam(min=joined[0], max=joined[1])
                    widened.add(source)
        return bool(widened)

    def source_of(self, value: Value) -> Value:
        """The tensor whose parameters it will inherit."""
        while (node := value.producer) and Tie.FORWARD in self.recipe.tie_of(node):
            if not (data := self.recipe.data_of(node)):
                break
            value = data[min(data)]
        return value

    def may_widen(self, source: Value, join: ops.Join) -> bool:
        producer, scheme = source.producer, self.recipe.scheme_of(join)
        if not (producer and scheme and scheme.activations and is_float_activation(source)):
            return False
        own, joined = range_of(source), range_of(join.result)
        is_settled = source.is_output or scheme.fixed_for(producer) or _has_grid(source.qparam)
        if not (own and joined) or is_settled or self.recipe.scheme_of(producer) is not scheme:
            return False
        own_step, joined_step = (scheme.activations.fit(*each).scale[0] for each in (own, joined))
        is_covered = joined[0] <= own[0] and own[1] <= joined[1]
        return is_covered and joined_step <= _GREATEST_WIDENING * own_step


def _has_grid(qparam: QParam | None) -> bool:
    """One from training."""
    return bool(qparam and qparam.scale)
