"""Constants that stand where an activation could."""

from __future__ import annotations

from circle_core import DType, Graph, Value, ops
from circle_quantization.api import Encoding, Stage, encoded

from .masks import is_masking


class QuantizeConstants(Stage):
    """Quantizes the constant operands that aren't weights, each over its own range."""

    name = "quantize_constants"
    also_known_as = "QuantizeConstInputActivation"
    after = ("quantize_activations", "propagate_qparam_backward")

    def run(self, graph: Graph) -> bool:
        copies: dict[tuple[Value, Encoding], Value] = {}
        for node in graph:
            scheme = self.recipe.scheme_of(node)
            if not scheme or not (encoding := scheme.activations):
                continue
            for index, value in self.recipe.data_of(node).items():
                if not value.is_stored or value.dtype is not DType.FLOAT32:
                    continue
                if (value, encoding) not in copies:
                    grid = self.recipe.own_grid(value, encoding)
                    copies[value, encoding] = encoded(value, encoding, grid)
                if isinstance(node, ops.Add) and is_masking(value):
                    self.context.warn(f"the mask {value.name!r} flattens what it is added to")
                node.set_operand(index, copies[value, encoding])
        return bool(copies)
