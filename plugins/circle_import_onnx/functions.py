"""Operators that are defined by other operators: a model's own functions, and many of ONNX's."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import onnx

from circle_core import ModelError, Value, require
from circle_importing.api import Converter, InliningBuilder, Operation, SourceGraph

from .opsets import schema_of
from .reading import GraphReader, kind_of

_MAX_DEPTH = 32
"""Of nested calls. Each takes several of the thousand frames of Python's stack."""
_MAX_OPERATIONS = 1_000_000
"""A small file can call functions that call others twice, and so on."""


class Functions:
    def __init__(self, model: onnx.ModelProto, reader: GraphReader) -> None:
        self._reader = reader
        self._local = {
            kind_of(each.domain, each.name, each.overload): copy.copy(each)
            for each in model.functions
        }
        self._sizes: dict[str, int] = {}

    def converter_for(self, operation: Operation) -> Converter | None:
        if operation.kind in self._local:
            return partial(self._call, self._local[operation.kind])
        schema = schema_of(operation.kind, operation.version)
        is_defined = schema and (schema.has_function or schema.has_context_dependent_function)
        return partial(self._call_standard, schema) if is_defined else None

    def check_calls(self, source: SourceGraph) -> None:
        if self._local and self._size(source, []) > _MAX_OPERATIONS:
            raise ModelError(f"its functions come to more than {_MAX_OPERATIONS:,} operators")

    def _size(self, source: SourceGraph, callers: list[str]) -> int:
        kinds = list(_kinds(source))
        for kind in kinds:
            if kind in callers or len(callers) > _MAX_DEPTH:
                fault = "calls itself" if kind in callers else "is nested too deeply"
                raise ModelError(f"its function {callers[-1]} {fault}")
            if kind in self._local and kind not in self._sizes:
                body = self._reader.function(self._local[kind], {})
                self._sizes[kind] = self._size(body, [*callers, kind])
        return 1 + sum(self._sizes.get(kind, 1) for kind in kinds)

    def _call(
        self,
        function: onnx.FunctionProto,
        build: InliningBuilder,
        /,
        *inputs: Value,
        **attributes: Any,
    ) -> Sequence[Value | None]:
        body = self._reader.function(function, attributes)
        require(len(inputs) <= len(body.inputs), "it has too many inputs")
        given = {name: value for name, value in zip(body.inputs, inputs, strict=False) if value}
        absent = set(body.inputs) - given.keys()
        operations = [
            each._replace(inputs=["" if name in absent else name for name in each.inputs])
            for each in body.operations
        ]
        wanted = [name for place, name in enumerate(body.outputs) if build.wants(place)]
        results = build.inline(SourceGraph(list(given), operations, wanted), *given.values())
        return list(map(dict(zip(wanted, results, strict=True)).get, body.outputs))

    def _call_standard(
        self, schema: Any, build: InliningBuilder, /, *inputs: Value, **attributes: Any
    ) -> Sequence[Value | None]:
        for name in attributes:
            require(name in schema.attributes, f"there is no translation of its attribute {name!r}")
        function = _definition(schema, build.operation, inputs)
        declared = {name: each.default_value for name, each in schema.attributes.items()}
        defaults = {name: self._reader.attribute(each) for name, each in declared.items()}
        return self._call(function, build, *inputs, **(defaults | attributes))


def _kinds(source: SourceGraph) -> Iterator[str]:
    for operation in source.operations:
        yield operation.kind
        for value in operation.attributes.values():
            if isinstance(value, SourceGraph):
                yield from _kinds(value)


def _definition(
    schema: Any, operation: Operation, inputs: Sequence[Value | None]
) -> onnx.FunctionProto:
    """Some definitions depend on the attributes, and on the types of the inputs."""
    if schema.has_function:
        body: onnx.FunctionProto = schema.function_body
        return body
    attributes: dict[str, Any] = {
        name: onnx.numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
        for name, value in operation.attributes.items()
    }
    node = onnx.helper.make_node(operation.kind, operation.inputs, operation.outputs, **attributes)
    types = [_type_of(value).SerializeToString() for value in inputs]
    defined = schema.get_context_dependent_function_with_opset_version(
        schema.context_dependent_function_opset_versions[0], node.SerializeToString(), types
    )
    function: onnx.FunctionProto = onnx.FunctionProto.FromString(defined)
    require(function.node, "ONNX doesn't define it for these inputs")
    return function


def _type_of(value: Value | None) -> onnx.TypeProto:
    if value is None:
        return onnx.TypeProto()
    code = onnx.helper.np_dtype_to_tensor_dtype(value.dtype.numpy)
    return onnx.helper.make_tensor_type_proto(code, value.shape)
