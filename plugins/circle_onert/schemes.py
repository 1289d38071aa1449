"""ONE's schemes, with its formulas to the last bit."""

from __future__ import annotations

import attrs

from circle_core import DType, Node, ops
from circle_quantization.api import OneEncoding, Scheme, is_real


def _supports(node: Node) -> bool:
    if isinstance(node, ops.Cast):  # to an integer it would cast the level, not the number
        return not is_real(node.input)
    if isinstance(node, ops.Linear) and node.filter.rank > 2:
        return node.filter.is_constant
    return True


_UINT8 = OneEncoding(DType.UINT8, least_scale=1e-5)
_INT16 = OneEncoding(DType.INT16, symmetric=True, least_scale=1e-8)

UINT8 = Scheme(
    name="uint8",
    family="circle",
    activations=_UINT8,
    weights=_UINT8,
    bias=OneEncoding(DType.INT32, symmetric=True),
    layer_wise=[ops.FullyConnected],  # onert takes the first channel's scale for all, unawares
    supports=_supports,
    fixed={ops.Logistic: (1 / 256, 0), ops.Tanh: (1 / 128, 128), ops.Softmax: (1 / 255, 0)},
    integer_scales=True,
    unit_vectors=True,
    rescales=[ops.Concatenation],
)
INT16 = attrs.evolve(
    UINT8,
    name="int16",
    activations=_INT16,
    weights=_INT16,
    bias=OneEncoding(DType.INT64, symmetric=True),
    granularities=["channel"],
    layer_wise=[],
    fixed={ops.Logistic: (1 / 32768, 0), ops.Tanh: (1 / 32768, 0), ops.Softmax: (1 / 32767, 0)},
    rescales=[],
)
