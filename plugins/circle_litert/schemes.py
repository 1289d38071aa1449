"""LiteRT's schemes."""

from __future__ import annotations

import attrs

from circle_core import DType, Node, ops
from circle_quantization.api import Encoding, Scheme

from .targets import LITERT


def _is_worth_quantizing(node: Node) -> bool:
    """Whether integers can do for the node at all. Which kernels there are, the target says."""
    if isinstance(node, ops.Linear) and not node.filter.is_constant:
        return False
    if isinstance(node, ops.Activated) and node.activation is ops.Activation.TANH:
        return False
    # A divisor may round to zero, a product multiplies the rounding errors, and Cast ignores scales.
    return not isinstance(node, ops.Div | ops.ReduceProd | ops.Cast)


INT8 = Scheme(
    name="int8",
    family=LITERT.family,
    made_for=LITERT,
    activations=Encoding(DType.INT8),
    weights=Encoding(DType.INT8, symmetric=True),
    supports=_is_worth_quantizing,
    integer_state=True,
    fixed={
        ops.Logistic: (1 / 256, -128),
        ops.Softmax: (1 / 256, -128),
        ops.Tanh: (1 / 128, 0),
        ops.LogSoftmax: (1 / 16, 127),
        ops.L2Normalization: (1 / 128, 0),
    },
    # Comparisons round both sides to 1/256, by factors that must be under 1.
    input_scales={ops.Comparison: (1 / 512, 1)},
)
INT16X8 = attrs.evolve(
    INT8,
    name="int16x8",
    activations=Encoding(DType.INT16, symmetric=True),
    # With more bits, the factor from the accumulator to the result underflows in the kernels.
    bias=Encoding(DType.INT64, symmetric=True, bits=40),
    fixed=dict.fromkeys([ops.Logistic, ops.Softmax, ops.Tanh], (1 / 32768, 0)),
    # Beyond that, the index into their table overflows.
    input_scales={**INT8.input_scales, **dict.fromkeys([ops.Logistic, ops.Tanh], (0, 2))},
)
