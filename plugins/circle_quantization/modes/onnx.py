"""Models that were trained with quantization, and carry it as ONNX's Q and DQ operators."""

from __future__ import annotations

from functools import partial

import numpy as np

from circle_core import DType, Graph, ModelError, Node, Pass, QParam, Rounding, Value, ops

from ..constants import dequantized
from ..conversions import insert_conversion, same_encoding
from ..recipe import Recipe
from .completion import Completion

_QUANTIZE, _DEQUANTIZE = "ONNXQuantizeLinear", "ONNXDequantizeLinear"


class QuantizeOnnxModel(Pass):
    """Moves the parameters of QuantizeLinear and DequantizeLinear into the tensors themselves."""

    name = "quantize_onnx_fq_model"
    also_known_as = "QuantizeOnnxFakeQuantModelPass"
    lossy = True
    changes_interface = True

    def run(self, graph: Graph) -> bool:
        found = [
            node for node in graph if isinstance(node, ops.Custom) and node.kind == _DEQUANTIZE
        ]
        for node in found:
            source, quantize = _data(node), _data(node).producer
            if isinstance(quantize, ops.Custom) and quantize.kind == _QUANTIZE:
                tensor = _from_pair(graph, quantize, node)
            elif source.is_constant:
                tensor = _from_integers(source, _parameters(node))
            else:
                quantize, tensor = None, _from_computed(source, _parameters(node))
            if not graph.can_substitute(node.result, tensor):
                tensor = insert_conversion(graph, tensor, tensor.dtype, tensor.qparam, before=node)
            graph.substitute(node.result, tensor)
            graph.erase(node)
            if quantize and not quantize.result.users:
                graph.erase(quantize)
        if found:
            Completion(graph, Recipe.of(self.context)).run()
        return bool(found)


def _data(node: Node) -> Value:
    if len(node.operands) < 2 or None in node.operands[:2] or len(node.results) != 1:
        raise ModelError(f"{node} needs data, a scale and one result")
    return node.values[0]


def _parameters(node: ops.Custom) -> QParam:
    data, scale, *zero_point = (value for value in node.operands if value)
    if not all(value.is_constant for value in (scale, *zero_point)):
        raise ModelError(f"{node} has a computed scale or zero point")
    zeros = zero_point[0].data if zero_point else np.zeros(scale.size)
    if not np.all(np.isfinite(scale.data) & (scale.data > 0)) or zeros.size != scale.size:
        raise ModelError(f"{node} needs positive scales, and a zero point for each")
    if scale.size == 1:
        return QParam(scale.data, zeros)
    axis = node.parsed_options().get("axis", 1) if node.custom_options else 1
    axis = ops.normalized_axis(axis, data.rank) if data.rank > 1 else 0
    if data.shape[axis : axis + 1] != (scale.size,):
        raise ModelError(f"{node} has {scale.size} scales for axis {axis} of {data.type}")
    return QParam(scale.data, zeros, axis)


def _from_pair(graph: Graph, quantize: ops.Custom, dequantize: ops.Custom) -> Value:
    source, qparam = _data(quantize), _parameters(quantize)
    if qparam != _parameters(dequantize):
        raise ModelError(f"{quantize} and {dequantize} have different parameters")
    zero_point = quantize.operands[2] if len(quantize.operands) > 2 else None
    dtype = zero_point.dtype if zero_point else DType.UINT8
    if not dtype.is_integer:
        raise ModelError(f"{quantize} has a zero point of type {dtype}")
    if source.is_constant:
        limits = (-32767, 32767) if dtype is DType.INT16 else None
        quantize_linear = partial(
            qparam.quantize, dtype=dtype, rounding=Rounding.HALF_EVEN, limits=limits
        )
        return dequantized(source).derive(quantize_linear, dtype=dtype, qparam=qparam)
    if not qparam.is_per_tensor:
        raise ModelError(f"{quantize} gives an activation several scales")
    if not source.is_quantized:
        source.dtype, source.qparam = dtype, qparam
    if same_encoding(source, Value(dtype, None, qparam=qparam)):
        return source
    return insert_conversion(graph, source, dtype, qparam, before=dequantize)


def _from_computed(integers: Value, qparam: QParam) -> Value:
    if integers.is_quantized and not same_encoding(
        integers, Value(integers.dtype, None, qparam=qparam)
    ):
        raise ModelError(f"{integers.name!r} is dequantized with different parameters")
    integers.qparam = qparam
    return integers


def _from_integers(constant: Value, qparam: QParam) -> Value:
    """ONNX had no 4-bit types, so such weights come as small uint8 ones."""
    if constant.dtype is DType.UINT8 and constant.data.max(initial=0) <= 15:
        if set(qparam.zero_point) == {8}:
            signed = qparam.replace(zero_point=np.zeros(len(qparam.scale)))
            return constant.derive(
                lambda data: data.astype(np.int8) - 8, dtype=DType.INT4, qparam=signed
            )
        if max(qparam.zero_point) <= 15:
            return constant.derive(np.asarray, dtype=DType.UINT4, qparam=qparam)
    return constant.derive(np.asarray, qparam=qparam)
