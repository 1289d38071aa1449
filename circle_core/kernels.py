"""The words of a target's table: precisions, options, and the limits that many runtimes share.

    Kernel(FLOAT | INT8, options=CLAMPED, limits=[has_bias], faults=[INT8.only(one_weight_scale)])

A limit gives the reason why a kernel won't do for a node, or else None.
"""

from __future__ import annotations

import itertools

from . import ops
from ._passes.kernel import Precision

__all__ = [
    "ANY", "BOOL", "BYTES", "CLAMPED", "FLOAT", "HALF", "INT8", "INT16", "INT32", "INT64",
    "INTEGERS", "QUANTIZED", "REALS", "UINT8", "UNCLAMPED", "WEIGHTS4", "WEIGHTS8",
    "adjacent_axes", "axes_from_the_front", "dense_weights", "has_bias", "keeps_shape", "one_axis",
    "one_weight_scale",
]  # fmt: skip

FLOAT, HALF, BOOL = Precision.FLOAT32, Precision.FLOAT16, Precision.BOOL
INT8, UINT8, INT16 = Precision.INT8, Precision.UINT8, Precision.INT16
INT32, INT64 = Precision.INT32, Precision.INT64
WEIGHTS8, WEIGHTS4 = Precision.WEIGHTS8, Precision.WEIGHTS4

BYTES = INT8 | UINT8
QUANTIZED = BYTES | INT16
REALS = FLOAT | QUANTIZED
INTEGERS = INT32 | INT64
ANY = ~Precision(0)

CLAMPED = {"activation": {ops.Activation.NONE, *ops.CLAMPS}}
"""The `options` of a kernel whose fused activation may be a clamp, but no Tanh."""
UNCLAMPED = {"activation": {ops.Activation.NONE}}
"""The `options` of a kernel that takes no fused activation."""


def has_bias(node: ops.Linear) -> str | None:
    """The layer must have its optional bias."""
    return None if node.bias else "no bias"


def dense_weights(node: ops.Linear) -> str | None:
    """The filter must not be sparse."""
    return "sparse weights" if node.filter.sparsity else None


def one_weight_scale(node: ops.Linear | ops.EmbeddingLookup | ops.Dequantize) -> str | None:
    """The filter, or the table, must be quantized as a whole."""
    weights = node.filter if isinstance(node, ops.Linear) else node.input
    has_many = weights.is_quantized and weights.qparam and not weights.qparam.is_per_tensor
    return "a scale for each channel" if has_many else None


def keeps_shape(node: ops.PRelu) -> str | None:
    """Only alpha may be broadcast."""
    return None if node.result.shape == node.x.shape else "an alpha that stretches the input"


def axes_from_the_front(node: ops.Transpose) -> str | None:
    """The permutation must have no negative entry."""
    is_negative = node.perm.is_constant and min(node.perm.ints, default=0) < 0
    return "a negative axis" if is_negative else None


def one_axis(node: ops.ReverseV2) -> str | None:
    """It must reverse a single axis."""
    return None if node.axis.shape in ((), (1,)) else "several axes"


def adjacent_axes(node: ops.ReverseV2) -> str | None:
    """The axes that it reverses must be neighbours."""
    is_known = node.axis.is_constant and node.input.rank
    axes = sorted(axis % node.input.rank for axis in node.axis.ints) if is_known else []
    has_gap = any(later != axis + 1 for axis, later in itertools.pairwise(axes))
    return "axes that are not adjacent" if has_gap else None
