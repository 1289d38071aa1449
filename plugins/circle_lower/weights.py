"""Weights in an encoding that the target cannot read: float16, integers for floats, or sparse."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, DType, Node, Pass, Value, ops, require
from circle_core.patterns import op, var

from .lowering import Lowering

stored = var("weights").where(lambda value: value.is_stored)


def decoded(weights: Value, dtype: DType) -> Value:
    """A dense constant, which is `weights` in their own type or as float32."""
    qparam = weights.qparam if weights.is_quantized else None
    if dtype is weights.dtype:
        return weights.derive(np.asarray, qparam=qparam)
    require(dtype is DType.FLOAT32 and (qparam or weights.dtype.is_float), "they have no scale")
    return weights.derive(qparam.dequantize if qparam else np.asarray, dtype=dtype)


class DecodeConstant(Lowering):
    """dequantize(constant)  =  a float constant, and densify(constant)  =  a dense one"""

    name = "decode_constant"
    quantized = True
    pattern = op(ops.Dequantize, ops.Densify)(stored)

    def replace(self, build: Builder, root: Node, weights: Value) -> Value:
        is_lacking = not self.context.target.supports(root)
        require(is_lacking or self.requested, "the file would grow, only to save time")
        return decoded(weights, root.result.dtype)


class DecodeWeights(Lowering):
    """A layer gets dense weights, and float ones if its activations are float."""

    name = "decode_weights"
    quantized = True
    pattern = op(ops.Linear, ops.EmbeddingLookup)()

    def replace(self, build: Builder, root: ops.Linear | ops.EmbeddingLookup) -> Value:
        operand = "filter" if isinstance(root, ops.Linear) else "input"
        weights: Value = getattr(root, operand)
        dtype = DType.FLOAT32 if root.result.dtype is DType.FLOAT32 else weights.dtype
        is_encoded = weights.sparsity or weights.dtype is not dtype
        require(weights.is_stored and is_encoded, "its weights are plain")
        result = build.like(root, **{operand: decoded(weights, dtype)})
        result.shape, result.has_rank = root.result.shape, True  # `output_shape` may be computed
        return result


PASSES: list[type[Pass]] = [DecodeConstant, DecodeWeights]
