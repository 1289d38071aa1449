"""From an ONNX file to operations, and from their translation to a module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from circle_core import Context, DType, ModelError, Module, Signature, Value
from circle_importing.api import Operation, Translation


def read_model(path: Path, context: Context) -> Module:
    try:
        model = onnx.load(path)
    except DecodeError as error:
        raise ModelError(f"not an ONNX model, or a damaged one: {error}") from error
    source, opsets = model.graph, {each.domain: each.version for each in model.opset_import}
    translation = Translation(context, dict(context.table("circle_onnx_converters")))  # type: ignore[arg-type]
    graph, values = translation.graph, translation.values
    for tensor in source.initializer:
        array = onnx.numpy_helper.to_array(tensor)
        values[tensor.name] = Value.constant(array, DType.of(array.dtype), tensor.name)
    graph.inputs = [_input(each) for each in source.input if each.name not in values]
    values |= {value.name: value for value in graph.inputs}
    translation.add(_operation(node, opsets.get(node.domain, 0)) for node in source.node)
    graph.outputs = [values[each.name] for each in source.output]
    module = Module([graph])
    inputs = {value.name: place for place, value in enumerate(graph.inputs)}
    outputs = {each.name: place for place, each in enumerate(source.output)}
    module.signatures = [Signature("serving_default", 0, inputs, outputs)]
    return module


def _input(described: Any) -> Value:
    tensor = described.type.tensor_type
    dtype = DType.of(onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    shape = tuple(dim.dim_value if dim.HasField("dim_value") else None for dim in tensor.shape.dim)
    return Value(dtype, shape, described.name)


def _operation(node: Any, version: int) -> Operation:
    kind = f"{node.domain}.{node.op_type}" if node.domain else node.op_type
    attributes = {each.name: onnx.helper.get_attribute_value(each) for each in node.attribute}
    return Operation(
        kind, node.name or node.output[0], node.input, node.output, attributes, version
    )
