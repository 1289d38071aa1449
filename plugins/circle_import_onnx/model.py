"""From an ONNX file to a module."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError

from circle_core import Context, DType, ModelError, Module, Shape
from circle_importing.api import Converter, Operation, files, translate

from .converters.quantized import taking_quantized
from .functions import Functions
from .opsets import require_known_meaning
from .reading import GraphReader, opsets_of
from .tensors import Tensors, numpy_type


def translate_model(path: Path, context: Context) -> Module:
    model = _parsed(path)
    reader = GraphReader(Tensors(path, context), opsets_of(model))
    source, functions = reader.graph(model.graph), Functions(model, reader)
    functions.check_calls(source)
    converters: dict[Any, Converter] = dict(context.table("circle_onnx_converters"))

    def converter_for(operation: Operation) -> Converter | None:
        require_known_meaning(operation)
        converter = converters.get(operation.kind) or functions.converter_for(operation)
        return converter and taking_quantized(operation.kind, converter)

    ports = {port.name: port for port in model.graph.input}
    inputs = files.graph_inputs(context, [_declared(ports[name]) for name in source.inputs])
    output_types = list(map(_output_type, model.graph.output))
    del model, ports  # the arrays have their own copy of the weights
    return translate(context, converter_for, source, inputs, output_types)


def _parsed(path: Path) -> onnx.ModelProto:
    try:
        model: onnx.ModelProto = onnx.ModelProto.FromString(files.message_bytes(path))
    except DecodeError as error:
        raise ModelError("not an ONNX model, or one that is damaged or cut short") from error
    if not (model.HasField("graph") and model.opset_import):
        raise ModelError("not a whole ONNX model: it lacks a graph or an operator set")
    return model


def _declared(port: onnx.ValueInfoProto) -> tuple[str, Any, Shape | None]:
    if not port.type.HasField("tensor_type"):
        raise ModelError(f"{port.name!r} is no tensor, and TFLite has no sequences or maps")
    tensor = port.type.tensor_type
    # Some exporters write -1 for an open axis.
    dims = (dim.dim_value if dim.HasField("dim_value") else -1 for dim in tensor.shape.dim)
    shape = tuple(None if dim < 0 else dim for dim in dims) if tensor.HasField("shape") else None
    return port.name, numpy_type(tensor.elem_type), shape


def _output_type(port: onnx.ValueInfoProto) -> DType | None:
    if not port.type.tensor_type.elem_type:
        return None
    return files.interface_type(port.name, numpy_type(port.type.tensor_type.elem_type))
