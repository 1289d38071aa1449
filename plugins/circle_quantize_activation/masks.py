"""Attention masks, whose -1e9 would leave the scores a single level."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from circle_core import Array, Graph, Node, QParam, Value, ops
from circle_quantization.api import Stage

from .masked import MASKING, Masked, find_masked, softmaxes_of

_USUAL_LENGTH = 1024
"""Stands for a row of unknown length. Only its logarithm counts."""


class NarrowMasks(Stage):
    """Shrinks a mask ahead of a Softmax to what just makes the masked probabilities round to zero."""

    name = "narrow_masks"
    needs = ("ranges",)

    def run(self, graph: Graph) -> bool:
        softmaxes, masked = softmaxes_of(graph), find_masked(graph)
        margins: dict[Node, float] = {
            node: _margin(node, scheme.dtype.bits)
            for node in softmaxes
            if (scheme := self.recipe.scheme_of(node)) and scheme.activations
        }
        depths = [
            scores.high - scores.low + margin
            for node, margin in margins.items()
            if (scores := masked.get(node.values[0]))
        ]
        computed = [value for value in masked if not value.is_constant]
        carriers = {value.producer for value in computed if value.producer}
        if not depths:  # only a float Softmax gets a mask, if any does
            self.keep_in_full(carriers, computed)
            return False
        for value in computed:
            value.qparam = _range(masked[value], _own_margin(value, margins) or max(depths))
        readers = {user for value in computed for user in value.users} - set(softmaxes)
        if readers <= carriers:
            for node in carriers:
                for mask in {
                    value for value in node.values if value.is_constant and value in masked
                }:
                    node.replace_operand(mask, _shrunk(mask, max(depths)))
        else:  # they need the true numbers, so only the Quantize ahead of a Softmax may cut them
            self.keep_in_full(carriers | readers)
        return True

    def keep_in_full(self, nodes: Iterable[Node], masks: Iterable[Value] = ()) -> None:
        for node in nodes:
            self.recipe.keep_float(node, "holds a mask that is needed in full")
        self.recipe.exact_inputs.update(mask for mask in masks if not mask.producer)


def _margin(softmax: ops.Softmax, bits: int) -> float:
    """So far below the least score, all masked elements together stay under half a level."""
    length = softmax.input.shape[-1] or _USUAL_LENGTH
    return math.log(2 ** (bits + 1) * length) / softmax.beta


def _own_margin(value: Value, margins: dict[Node, float]) -> float | None:
    """The margin of the Softmax that alone reads the tensor: beyond that it may saturate."""
    user = value.sole_user
    while isinstance(user, ops.View | ops.Transpose):
        user = user.result.sole_user
    return margins.get(user) if user else None


def _range(masked: Masked, depth: float) -> QParam:
    if masked.sign < 0:
        return QParam(min=masked.low - depth, max=masked.high)
    return QParam(min=masked.low, max=masked.high + depth)


def _shrunk(mask: Value, depth: float) -> Value:
    def shrink(data: Array) -> Array:
        return np.where(np.abs(data) < MASKING, data, np.where(data > 0, depth, -depth))

    return mask.derive(shrink)
