"""Filters rounded ahead of calibration."""

from __future__ import annotations

from circle_core import DType, Graph, Phase, Value
from circle_quantization.api import Encoding, Stage

from .filters import channel_axis


class QuantizeDequantizeWeights(Stage):
    """Rounds each filter to its grid and leaves it float, so that calibration sees the error.

    The ranges of float tensors are erased, as they no longer hold.
    """

    name = "quantize_dequantize_weights"
    also_known_as = "QuantizeDequantizeWeightsPass"
    default = False
    phase = Phase.CALIBRATE
    provides = ("rounded filters",)

    def run(self, graph: Graph) -> bool:
        recorded = [value for value in graph.values() if value.qparam and value.dtype.is_float]
        for value in recorded:
            value.qparam = None
        changed = bool(recorded)
        for node in graph:
            layer, scheme = self.recipe.layer_of(node), self.recipe.selection.for_node(node)
            if (
                layer
                and scheme
                and layer.filter.is_constant
                and layer.filter.dtype is DType.FLOAT32
            ):
                rounded = self.rounded(layer.filter, scheme.weights, channel_axis(layer, scheme))
                node.replace_operand(layer.filter, rounded)
                changed = True
        return changed

    def rounded(self, filter: Value, encoding: Encoding, axis: int | None) -> Value:
        grid = self.recipe.own_grid(filter, encoding, axis)
        return filter.derive(
            lambda data: encoding.decode(encoding.encode(data, grid), grid),
            qparam=grid.qparam(axis).replace(min=grid.low, max=grid.high),
        )
