"""Constants that stand where an activation could."""

from __future__ import annotations

from circle_core import Graph, Value, ops
from circle_quantization.api import Encoding, Stage, dequantized, encoded

from .masked import is_masking


class QuantizeConstants(Stage):
    """Quantizes the constant operands that aren't weights, each over its own range."""

    name = "quantize_constants"
    also_known_as = "QuantizeConstInputActivation"
    needs = ("integer activations", "joined parameters")
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        copies: dict[tuple[Value, Encoding], Value] = {}
        for node, _, encoding in self.recipe.quantized_nodes(graph):
            for index, value in self.recipe.data_of(node).items():
                if not value.is_stored or _fits(value, encoding):
                    continue
                if (value, encoding) not in copies:
                    numbers = dequantized(value)
                    grid = self.recipe.own_grid(numbers, encoding)
                    copies[value, encoding] = encoded(numbers, encoding, grid)
                if isinstance(node, ops.Add) and is_masking(value):
                    self.context.warn(f"the mask {value.name!r} flattens what it is added to")
                node.set_operand(index, copies[value, encoding])
        return bool(copies)


def _fits(constant: Value, encoding: Encoding) -> bool:
    return constant.dtype is encoding.dtype and bool(
        constant.qparam and constant.qparam.is_per_tensor
    )
