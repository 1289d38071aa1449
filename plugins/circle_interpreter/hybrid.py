"""How LiteRT runs a layer that has integer weights and float activations.

It rounds the input to 8 bits, with a range for each row or image. That noise is about as large as
that of 8-bit weights.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, DType, Node, QParam, Rounding, ops

from .hookspecs import Kernel

_LOWEST, _HIGHEST = DType.INT8.limits
_STEPS = _HIGHEST - _LOWEST


def is_hybrid(node: Node) -> bool:
    return isinstance(node, ops.Linear) and node.filter.is_quantized and node.input.dtype.is_float


def with_rounded_input(kernel: Kernel) -> Kernel:
    def rounding(node: Any, *operands: Array | None) -> Any:
        arrays, index = list(operands), node.declared_operands["input"].index
        if (x := arrays[index]) is not None and x.size:
            arrays[index] = _rounded(node, x)
        return kernel(node, *arrays)

    return rounding


def _rounded(node: ops.Linear, x: Array) -> Array:
    if node.filter.rank == 2:
        rows = x.reshape(-1, node.filter.static_shape[-1])
        is_symmetric = not node.options.get("asymmetric_quantize_inputs")
    else:
        rows, is_symmetric = x.reshape(len(x), -1), False
    low, high = rows.min(1, keepdims=True, initial=0), rows.max(1, keepdims=True, initial=0)
    scale = np.maximum(-low, high) / _HIGHEST if is_symmetric else (high - low) / _STEPS
    scale[scale == 0] = 1
    zero_point = 0 if is_symmetric else Rounding.HALF_AWAY(_LOWEST - low / scale)
    qparam = QParam(scale, zero_point)
    return qparam.dequantize(qparam.quantize(rows, DType.INT8)).reshape(x.shape)
