"""Type rules. Operators whose result may have any type, such as Cast, have none."""

from __future__ import annotations

from typing import Any

from circle_core import DType, NotStatic, OpTable, TypeRule, ops

rules: OpTable[TypeRule] = OpTable()


@rules.register(
    ops.Unary, ops.MovesData, ops.Reduction, ops.Pool2D, ops.Conv2D, ops.DepthwiseConv2D,
    ops.TransposeConv, ops.PadV2, ops.Softmax, ops.LogSoftmax, ops.InstanceNorm, ops.RmsNorm,
    ops.RoPE, ops.FullyConnected, ops.ResizeBilinear,
)  # fmt: skip
def as_input(node: Any) -> DType:
    dtype: DType = node.input.dtype
    return dtype


@rules.register(ops.Binary, ops.BatchMatMul, ops.Select, ops.SelectV2)
def as_x(node: Any) -> DType:
    dtype: DType = node.x.dtype
    return dtype


@rules.register(ops.Concatenation, ops.Pack, ops.AddN)
def as_inputs(node: ops.Concatenation | ops.Pack | ops.AddN) -> DType:
    return node.inputs[0].dtype


@rules.register(ops.Cast, ops.Quantize)
def as_stored(node: ops.Cast | ops.Quantize) -> DType:
    raise NotStatic("only the file can say")


rules[ops.Comparison] = lambda node: DType.BOOL
rules[ops.Dequantize] = lambda node: DType.FLOAT32
rules[ops.ArgExtreme] = lambda node: node.output_type
rules[ops.Shape] = lambda node: node.out_type
