"""The operator version that LiteRT needs for a node's types and options."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .. import ops
from .._ir.node import Node
from .._ir.types import DType
from .._ir.visitor import OpTable

# fmt: off
_FOR_INT8_AND_INT16: dict[tuple[int, int], tuple[type[Node], ...]] = {
    (1, 2): (ops.LeakyRelu, ops.Quantize),
    (1, 3): (ops.GatherNd,),
    (2, 1): (
        ops.ArgMax, ops.ArgMin, ops.DepthToSpace, ops.SpaceToDepth, ops.Gelu, ops.Greater,
        ops.LessEqual, ops.L2Normalization, ops.LogSoftmax, ops.SplitV, ops.SquaredDifference,
        ops.StridedSlice, ops.Sum,
    ),
    (2, 2): (ops.TransposeConv, ops.Exp, ops.Log, ops.Sqrt, ops.ReduceProd),
    (2, 3): (
        ops.Add, ops.Abs, ops.AveragePool2D, ops.MaxPool2D, ops.BatchMatMul, ops.Concatenation,
        ops.Dequantize, ops.GreaterEqual, ops.Less, ops.Logistic, ops.Mean, ops.MirrorPad, ops.Pack,
        ops.Pad, ops.PadV2, ops.ReduceMax, ops.ReduceMin, ops.Relu, ops.Relu6, ops.Rsqrt,
        ops.Softmax, ops.Tanh, ops.TopKV2,
    ),
    (2, 4): (
        ops.Mul, ops.Gather, ops.Maximum, ops.Minimum, ops.NotEqual, ops.Slice, ops.Split,
        ops.Unpack, ops.BatchToSpaceND, ops.SpaceToBatchND, ops.ResizeBilinear,
        ops.ResizeNearestNeighbor,
    ),
    (2, 5): (ops.Sub, ops.Transpose, ops.Equal),
    (3, 1): (ops.Tile, ops.ReverseV2),
    (3, 3): (ops.BroadcastTo,),
    (3, 4): (ops.Conv2D,),
    (3, 5): (ops.DepthwiseConv2D,),
    (4, 7): (ops.FullyConnected,),
}
_ABOVE_RANK_4: dict[type[Node], int] = {
    ops.Div: 2, ops.Sub: 3, ops.Maximum: 3, ops.Minimum: 3, ops.Transpose: 4, ops.StridedSlice: 4,
    ops.Pad: 4, ops.PadV2: 4, ops.Slice: 5,
}
# fmt: on
_BY_TYPE = {
    (operator, dtype): version
    for versions, operators in _FOR_INT8_AND_INT16.items()
    for operator in operators
    for dtype, version in zip((DType.INT8, DType.INT16), versions, strict=True)
}

_features: OpTable[Callable[[Any], dict[int, object]]] = OpTable()
"""For each later version of an operator, whether a node uses what that version added."""


def required_version(node: Node) -> int:
    data = node.result if isinstance(node, ops.Quantize) else _data(node)
    versions = [1]
    if data is not None:
        versions.append(_BY_TYPE.get((type(node), data.dtype), 1))
        if data.rank > 4:
            versions.append(_ABOVE_RANK_4.get(type(node), 1))
    if features := _features.get(type(node)):
        versions += [version for version, is_used in features(node).items() if is_used]
    return max(versions)


def _data(node: Node) -> Any:
    return node.input if hasattr(node, "input") else next(iter(node.values), None)


def _is_hybrid(node: Any) -> bool:
    return bool(node.input.dtype.is_float and node.filter.is_quantized)


def _is_per_channel(value: Any) -> bool:
    return bool(value.qparam and len(value.qparam.scale) > 1)


@_features.register(ops.Conv2D)
def _conv(node: ops.Conv2D) -> dict[int, object]:
    return {
        2: _is_hybrid(node),
        5: _is_hybrid(node) and _is_per_channel(node.filter),
        6: node.input.has_rank and node.input.shape[-1:] != node.filter.shape[-1:],
        7: node.filter.dtype is DType.INT4,
    }


@_features.register(ops.DepthwiseConv2D)
def _depthwise(node: ops.DepthwiseConv2D) -> dict[int, object]:
    return {
        2: (node.dilation_h, node.dilation_w) != (1, 1),
        4: _is_hybrid(node),
        6: _is_hybrid(node) and _is_per_channel(node.filter),
        7: node.filter.dtype is DType.INT4,
    }


@_features.register(ops.FullyConnected)
def _fully_connected(node: ops.FullyConnected) -> dict[int, object]:
    return {
        3: _is_hybrid(node),
        5: node.keep_num_dims,
        6: len(node.operands) == 2,
        9: _is_hybrid(node) and node.asymmetric_quantize_inputs,
        10: node.filter.dtype is DType.INT4,
        12: _is_hybrid(node) and _is_per_channel(node.filter),
    }


@_features.register(ops.TransposeConv)
def _transpose_conv(node: ops.TransposeConv) -> dict[int, object]:
    return {3: node.bias, 4: node.activation is not ops.Activation.NONE}


@_features.register(ops.Mul)
def _mul(node: ops.Mul) -> dict[int, object]:
    scales = [value.qparam.scale[0] for value in node.values if value.qparam and value.qparam.scale]
    return {3: node.result.is_quantized and len(scales) == 3 and scales[0] * scales[1] >= scales[2]}


@_features.register(ops.ResizeBilinear, ops.ResizeNearestNeighbor)
def _resize(node: ops.ResizeBilinear | ops.ResizeNearestNeighbor) -> dict[int, object]:
    is_nearest = isinstance(node, ops.ResizeNearestNeighbor)
    return {3: node.half_pixel_centers or (is_nearest and node.align_corners)}


_features[ops.BroadcastTo] = lambda node: {2: True}
_features[ops.Gather] = lambda node: {5: node.batch_dims, 7: node.input.dtype is DType.INT4}
_features[ops.Dequantize] = lambda node: {
    3: node.input.dtype is DType.FLOAT16,
    5: _is_per_channel(node.input),
}
