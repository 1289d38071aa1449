"""From ONNX's graphs and nodes to source graphs and operations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import onnx

from circle_core import ModelError
from circle_importing.api import Operation, SourceGraph

from .tensors import Tensors


def opsets_of(owner: onnx.ModelProto | onnx.FunctionProto) -> dict[str, int]:
    return {_domain(each.domain): each.version for each in owner.opset_import}


def kind_of(domain: str, name: str, overload: str = "") -> str:
    return ".".join(map(str, filter(None, [_domain(domain), name, overload])))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _without_trailing_gaps(names: Iterable[str]) -> list[str]:
    kept = list(names)
    while kept and not kept[-1]:
        kept.pop()
    return kept


class GraphReader(NamedTuple):
    """Reads a model's graph, or the body of a function.

    Attributes:
        opsets: The version of each domain.
        arguments: In a function, the attributes of its call.
    """

    tensors: Tensors
    opsets: Mapping[str, int]
    arguments: Mapping[str, Any] = {}

    def graph(self, graph: onnx.GraphProto) -> SourceGraph:
        """An input that has an initializer is taken for that constant."""
        arrays = {each.name: self.tensors.array(each) for each in graph.initializer}
        arrays |= {each.values.name: self.tensors.dense(each) for each in graph.sparse_initializer}
        constants = (
            Operation("Constant", name, [], [name], {"value": array}, version=1)
            for name, array in arrays.items()
        )
        return SourceGraph(
            [port.name for port in graph.input if port.name not in arrays],
            [*constants, *map(self.operation, graph.node)],
            [port.name for port in graph.output],
        )

    def function(self, function: onnx.FunctionProto, arguments: Mapping[str, Any]) -> SourceGraph:
        defaults = {each.name: self.attribute(each) for each in function.attribute_proto}
        inner = GraphReader(
            self.tensors, {**self.opsets, **opsets_of(function)}, {**defaults, **arguments}
        )
        operations = list(map(inner.operation, function.node))
        return SourceGraph(list(function.input), operations, list(function.output))

    def operation(self, node: onnx.NodeProto) -> Operation:
        given = {each.name: self.attribute(each) for each in node.attribute}
        attributes = {name: value for name, value in given.items() if value is not None}
        bodies = (value for value in attributes.values() if isinstance(value, SourceGraph))
        kind, domain = kind_of(node.domain, node.op_type, node.overload), _domain(node.domain)
        if not domain and domain not in self.opsets:
            raise ModelError(f"it has a {kind}, but names no version of ONNX's operators")
        return Operation(
            kind,
            node.name or next(filter(None, node.output), ""),
            _without_trailing_gaps(node.input),
            _without_trailing_gaps(node.output),
            attributes,
            self.opsets.get(domain, 0),
            [name for body in bodies for name in body.captured],
        )

    def attribute(self, attribute: onnx.AttributeProto) -> Any:
        if attribute.ref_attr_name:
            return self.arguments.get(attribute.ref_attr_name)
        return self._decoded(onnx.helper.get_attribute_value(attribute))

    def _decoded(self, value: Any) -> Any:
        match value:
            case bytes():
                return value.decode(errors="replace")
            case list():
                return list(map(self._decoded, value))
            case onnx.TensorProto():
                return self.tensors.array(value)
            case onnx.SparseTensorProto():
                return self.tensors.dense(value)
            case onnx.GraphProto():
                return self.graph(value)
        return value
