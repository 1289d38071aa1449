"""How LiteRT runs a layer that has integer weights and float activations."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Array, DType, Node, ops
from circle_interpreter.api import Interpreter
from circle_quantization.api import Encoding

_LAYERS = (ops.FullyConnected, ops.Conv2D, ops.DepthwiseConv2D)


class HybridInterpreter(Interpreter):
    """Rounds such a layer's input to 8 bits, with a range for each row or image.

    That noise is about as large as that of 8-bit weights.
    """

    def evaluate(self, node: Node, operands: Sequence[Array | None]) -> list[Array]:
        is_hybrid = isinstance(node, _LAYERS) and node.filter.is_quantized
        x = operands[0] if is_hybrid else None
        if x is not None and x.dtype.kind == "f" and x.size:
            operands = [_rounded(node, x), *operands[1:]]
        return super().evaluate(node, operands)


def _rounded(node: Node, x: Array) -> Array:
    if isinstance(node, ops.FullyConnected):
        rows = x.reshape(-1, node.filter.static_shape[-1])
        encoding = Encoding(DType.INT8, symmetric=not node.asymmetric_quantize_inputs)
    else:
        rows, encoding = x.reshape(len(x), -1), Encoding(DType.INT8)
    grid = encoding.grid(rows.min(axis=1, keepdims=True), rows.max(axis=1, keepdims=True))
    return encoding.decode(encoding.encode(rows, grid), grid).reshape(x.shape)
