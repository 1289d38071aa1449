"""Constants that training rounds."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from circle_core import Array, DType, Graph, Node, Phase, QParam, Value, ops
from circle_quantization.api import Layer, Scheme, Stage

from .roundings import grid_of_fake, is_sound_fake
from .settings import Settings


class _Rounded(NamedTuple):
    """A constant as float32 numbers that lie on a grid, and that grid's scales."""

    numbers: Value
    qparam: QParam


class AdoptTrainedFilters(Stage):
    """Carries out the rounding of constants. A filter keeps its trained grid, and so its integers.

    One that the scheme cannot hold as it is, such as an asymmetric one, gets a grid of its own.
    """

    name = "adopt_trained_filters"
    phase = Phase.LOWER
    weights_only = True
    provides = ("trained filters",)

    def run(self, graph: Graph) -> bool:
        changed, trained = False, set[Node]()
        for node in graph:
            if (rounded := _rounded_by(node)) is None or node.result.is_output:
                continue
            for user in list(node.result.users):
                layer, scheme = self.recipe.layer_of(user), self.recipe.selection.for_node(user)
                if layer and scheme and layer.filter is node.result:
                    user.replace_operand(node.result, _with_grid(rounded, layer, scheme))
                    trained.add(user)
            graph.replace_uses(node.result, rounded.numbers)
            graph.remove_dead_nodes([node])
            changed = True
        if self.context.settings(Settings).trained_only:
            for node in graph:
                rule = self.recipe.rule_of(node)
                if rule and (rule.filter or rule.own) and node not in trained:
                    self.recipe.keep_float(node, "not trained for quantization")
        return changed


def _rounded_by(node: Node) -> _Rounded | None:
    """What a FakeQuant or a Dequantize makes of a constant, maybe after a Quantize."""
    if isinstance(node, ops.FakeQuant) and is_sound_fake(node) and node.input.is_constant:
        grid, levels = grid_of_fake(node)
        return _on_grid(node.input, grid, DType.INT32, levels)
    if not (isinstance(node, ops.Dequantize) and node.input.is_quantized):
        return None
    integers, qparam = node.input, node.input.qparam
    if qparam is None or qparam.details:
        return None
    if integers.is_constant:
        return _Rounded(integers.derive(qparam.dequantize, dtype=DType.FLOAT32), qparam)
    quantize = integers.producer
    if isinstance(quantize, ops.Quantize) and quantize.input.is_constant:
        is_float = quantize.input.dtype is DType.FLOAT32
        return _on_grid(quantize.input, qparam, integers.dtype, None) if is_float else None
    return None


def _on_grid(
    constant: Value, qparam: QParam, dtype: DType, levels: tuple[int, int] | None
) -> _Rounded:
    def round_off(numbers: Array) -> Array:
        return qparam.dequantize(qparam.quantize(numbers, dtype, limits=levels))

    return _Rounded(constant.derive(round_off), qparam)


def _with_grid(rounded: _Rounded, layer: Layer, scheme: Scheme) -> Value:
    """The filter with the trained scales in the scheme's form, if its levels fit the scheme's."""
    numbers, qparam, encoding = *rounded, scheme.weights
    channels = numbers.static_shape[layer.axis] if scheme.per_channel else 1
    has_other_axis = len(qparam.scale) > 1 and (qparam.axis != layer.axis or channels == 1)
    is_plain = scheme.granularity in ("channel", "layer") and encoding.dtype.is_integer
    if has_other_axis or not (is_plain and encoding.symmetric) or min(qparam.scale) <= 0:
        return numbers
    symmetric = QParam(np.broadcast_to(qparam.scale, channels), np.zeros(channels), layer.axis)
    scale, _ = symmetric.broadcast(numbers.rank)
    lowest, highest = numbers.scan(
        lambda data: [np.rint(reduce(data / scale, initial=0)) for reduce in (np.min, np.max)]
    )
    # The type's lowest integer, which symmetric schemes leave unused, is clamped by one step.
    if lowest < encoding.limits[0] - 1 or highest > encoding.limits[1]:
        return numbers
    grid, gridded = encoding.grid_of(symmetric, numbers.rank), numbers.copy()
    gridded.qparam = symmetric.replace(min=grid.low, max=grid.high)
    return gridded
