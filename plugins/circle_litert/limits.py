"""The nodes that LiteRT's built-in kernels refuse."""

from __future__ import annotations

from circle_core import DType, Node, Precision, Value, ops

_BLOCK_UNIT = 32
"""The built-in kernel takes any size of block, but then XNNPACK fails to load the model."""


def is_per_channel(value: Value) -> bool:
    return value.qparam is not None and len(value.qparam.scale) > 1


def block_size(value: Value) -> int | None:
    return value.qparam.block_size if value.qparam else None


def narrow_weights(node: ops.Linear) -> str | None:
    weights = node.filter
    if weights.is_quantized and weights.dtype.bits > 8:
        return f"{weights.dtype} weights"
    if Precision.of(node) is Precision.UINT8 and is_per_channel(weights):
        return "uint8 weights with a scale for each channel"
    return None


def no_blocks(node: ops.Linear) -> str | None:
    return "weights in blocks" if block_size(node.filter) else None


def usual_blocks(node: ops.FullyConnected) -> str | None:
    if not (size := block_size(node.filter)):
        return None
    if Precision.of(node) is not Precision.WEIGHTS4:
        return "blocks of weights that aren't int4, or among integer activations"
    return f"blocks whose size is no multiple of {_BLOCK_UNIT}" if size % _BLOCK_UNIT else None


def narrow_blocks(node: ops.EmbeddingLookup) -> str | None:
    is_wide = block_size(node.input) and node.input.dtype.bits > 4
    return "blocks of more than 4 bits" if is_wide else None


class PlainIntegers:
    """The limit of a kernel that takes only some of the narrow integer types without a scale."""

    def __init__(self, *taken: DType) -> None:
        self._refused = {DType.INT8, DType.UINT8, DType.INT16}.difference(taken)

    def __call__(self, node: Node) -> str | None:
        for value in node.values:
            is_refused = value.dtype in self._refused and not value.is_quantized
            if is_refused and Precision.of(node) is Precision.OTHER:
                return f"{value.dtype} without a scale"
        return None


def equal_shapes(node: ops.Binary) -> str | None:
    return None if node.x.shape == node.y.shape else "a broadcast"
