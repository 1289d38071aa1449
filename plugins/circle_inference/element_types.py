"""Type rules. Operators whose result may have any type, such as Cast, keep the stored one."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from circle_core import DType, ModelError, Node, NotStatic, OpTable, TypeRule, Value, ops

from .control import callee

_AS_OPERAND: dict[str, tuple[type[Node], ...]] = {
    "input": (
        ops.Unary, ops.MovesData, ops.Reduction, ops.Pool2D, ops.Conv2D, ops.DepthwiseConv2D,
        ops.TransposeConv, ops.Convolution3D, ops.PadV2, ops.LogSoftmax, ops.InstanceNorm,
        ops.RmsNorm, ops.RoPE, ops.ResizeBilinear, ops.L2Normalization, ops.Cumsum,
        ops.LocalResponseNormalization, ops.MatrixSetDiag, ops.DynamicUpdateSlice, ops.SegmentSum,
        ops.UnsortedSegment, ops.RNN, ops.UnidirectionalSequenceRNN, ops.BidirectionalSequenceRNN,
        ops.UnidirectionalSequenceLSTM, ops.BidirectionalSequenceLSTM, ops.GRU, ops.SVDF,
    ),
    "x": (ops.Select, ops.SelectV2, ops.BroadcastArgs),
    "value": (ops.Fill,),
    "on_value": (ops.OneHot,),
    "updates": (ops.ScatterNd,),
    "sparse_values": (ops.SparseToDense,),
    "diagonal": (ops.MatrixDiag,),
    "start": (ops.Range,),
}  # fmt: skip

_FIXED: dict[DType, tuple[type[Node], ...]] = {
    DType.FLOAT32: (ops.Dequantize, ops.BCQFullyConnected, ops.BCQGather),
    DType.INT32: (ops.Rank, ops.Bucketize),
    DType.INT64: (ops.Where,),
    DType.COMPLEX64: (ops.Rfft2d,),
}

_NARROW_INTEGERS = (DType.INT8, DType.UINT8, DType.INT16)
_PARTS = {DType.COMPLEX64: DType.FLOAT32, DType.COMPLEX128: DType.FLOAT64}


def _always(dtype: DType) -> TypeRule:
    return lambda node: dtype


rules: OpTable[TypeRule] = OpTable()
rules.update(
    {op: attrgetter(f"{name}.dtype") for name, kinds in _AS_OPERAND.items() for op in kinds}
)
rules.update({op: _always(dtype) for dtype, kinds in _FIXED.items() for op in kinds})
rules[ops.ArgExtreme] = attrgetter("output_type")
rules[ops.Shape] = attrgetter("out_type")
rules[ops.Unique] = lambda node: [node.input.dtype, node.idx_out_type]
rules[ops.NonMaxSuppressionV4] = _always(DType.INT32)
rules[ops.NonMaxSuppressionV5] = lambda node: [DType.INT32, DType.FLOAT32, DType.INT32]
rules[ops.While] = lambda node: [value.dtype for value in node.inputs]


@rules.register(ops.Cast, ops.Quantize)
def as_stored(node: ops.Cast | ops.Quantize) -> DType:
    raise NotStatic("only the file can say")


@rules.register(ops.Binary)
def binary(node: ops.Binary) -> DType:
    return _common(node.x, node.y)


@rules.register(ops.Comparison)
def comparison(node: ops.Comparison) -> DType:
    _common(node.x, node.y)
    return DType.BOOL


@rules.register(ops.Join, ops.AddN)
def as_inputs(node: ops.Join | ops.AddN) -> DType:
    return _common(*node.inputs)


def _common(first: Value, *others: Value) -> DType:
    """Quantized operands may differ in type, as they do in a model of mixed precision."""
    for other in others:
        if other.dtype is not first.dtype and not (first.is_quantized or other.is_quantized):
            raise ModelError(f"it mixes the types {first.dtype} and {other.dtype}")
    return first.dtype


@rules.register(ops.Mul)
def mul(node: ops.Mul) -> DType:
    return _rescaled(node, _common(node.x, node.y))


@rules.register(ops.FullyConnected, ops.BatchMatMul, ops.Softmax)
def as_first_or_rescaled(node: Any) -> DType:
    return _rescaled(node, node.operands[0].dtype)


def _rescaled(node: Node, dtype: DType) -> DType:
    """These operators' integer kernels may give another integer type than they take."""
    return (
        node.result.dtype if dtype in _NARROW_INTEGERS and node.result.dtype.is_integer else dtype
    )


@rules.register(ops.EmbeddingLookup)
def embedding_lookup(node: ops.EmbeddingLookup) -> DType:
    dequantizes = node.input.dtype.is_integer and node.result.dtype.is_float
    return node.result.dtype if dequantizes else node.input.dtype


@rules.register(ops.TopKV2)
def top_k(node: ops.TopKV2) -> list[DType]:
    # LiteRT has int16 indices too; a new node's results merely start with the input's type.
    indices = node.results[-1]
    is_short = indices.dtype is DType.INT16 and indices.has_rank and not indices.is_quantized
    return [node.input.dtype, DType.INT16 if is_short else DType.INT32]


@rules.register(ops.Real, ops.Imag, ops.ComplexAbs)
def part_of_complex(node: ops.Unary) -> DType:
    return _PARTS.get(node.input.dtype, node.input.dtype)


@rules.register(ops.If)
def if_(node: ops.If) -> list[DType]:
    return [value.dtype for value in callee(node, node.then_subgraph_index).outputs]
