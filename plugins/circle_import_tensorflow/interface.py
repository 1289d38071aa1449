"""A graph's inputs and outputs, which a GraphDef doesn't mark."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import DType, ModelError, Shape, UsageError, unknown
from circle_importing.api import Operation, SourceGraph

from .attributes import RESULT_TYPES
from .reading import canonical, node_and_port

_NEVER_OUTPUTS = {"Assert", "Assign", "NoOp", "Placeholder", "SaveV2"}
_SEVERAL_RESULTS = {"IdentityN", "Split", "SplitV", "Switch", "TopKV2", "Unpack"}
_FLAGS = (
    "All", "Any", "Equal", "Greater", "GreaterEqual", "IsNan", "Less", "LessEqual", "LogicalAnd",
    "LogicalNot", "LogicalOr", "NotEqual",
)  # fmt: skip
_DEFAULT_RESULT_TYPES = {
    **dict.fromkeys(_FLAGS, "bool"),
    **dict.fromkeys(["Rank", "Shape", "Size"], "int32"),
    **dict.fromkeys(["ArgMax", "ArgMin"], "int64"),
    "ResizeBilinear": "float32",
}
"""Of the operators whose result has another type than their operands, if no attribute states it."""
_KNOWS_SCALARS = 22
"""Before this version of GraphDef, a placeholder's empty shape means an unknown one."""


def tensor_names(given: str | Sequence[str], flag: str) -> list[str]:
    words = given.split(",") if isinstance(given, str) else given
    names = [canonical(word.strip()) for word in words if word.strip()]
    if len(set(names)) < len(names):
        raise UsageError(f"{flag} names a tensor twice")
    return names


class GraphPorts:
    def __init__(self, operations: Sequence[Operation], version: int) -> None:
        self._operations, self._version = operations, version
        self._named = {each.name: each for each in operations}

    def unread(self) -> list[str]:
        """The outputs, if the user names none: what nothing reads or waits for."""
        read = {name for each in self._operations for name in each.needs}
        ends = [
            each
            for each in self._operations
            if read.isdisjoint(each.outputs) and each.kind not in _NEVER_OUTPUTS
        ]
        ends = [each for each in ends if each.kind != "Const"] or ends
        if not ends:
            raise UsageError("no node is plainly an output: name them with --output-arrays")
        for each in ends:
            if each.kind in _SEVERAL_RESULTS:
                raise UsageError(f"{each} has several outputs: name them with --output-arrays")
        return [each.name for each in ends]

    def graph_between(self, inputs: Sequence[str], outputs: Sequence[str]) -> SourceGraph:
        for tensor in (*inputs, *outputs):
            if (name := node_and_port(tensor)[0]) not in self._named:
                raise unknown("tensor", name, self._named)
        return SourceGraph(inputs, self._operations, outputs)

    def with_placeholders(self, source: SourceGraph) -> SourceGraph:
        """If it has no inputs yet, the placeholders that it needs become those, in the file's order."""
        needed = {each.name for each in source.schedule() if each.kind == "Placeholder"}
        names = [name for name in self._named if name in needed]
        if names and source.inputs:
            raise UsageError(
                f"the outputs also need {', '.join(names)}: --input-arrays must name all inputs"
            )
        return source._replace(inputs=source.inputs or names)

    def declared(self, tensor: str) -> tuple[str, np.dtype[Any], Shape | None]:
        """The name, type and shape of an input."""
        name, port = node_and_port(tensor)
        operation = self._named[name]
        if port and operation.kind not in _SEVERAL_RESULTS:
            raise UsageError(f"{operation} has no output {port} that could be an input")
        if not isinstance(dtype := _result_type(operation, port), np.dtype):
            raise ModelError(f"{operation} doesn't state its type, so it cannot be an input")
        shape = operation.attributes.get("shape")
        is_known = isinstance(shape, tuple) and (shape or self._version >= _KNOWS_SCALARS)
        return tensor, dtype, shape if is_known else None

    def narrow_type(self, tensor: str) -> DType | None:
        """float16 if an output has that type, since we compute it in float32."""
        name, port = node_and_port(tensor)
        with contextlib.suppress(ModelError):  # the translation refuses such a type
            if _result_type(self._named[name], port) == np.float16:
                return DType.FLOAT16
        return None


def _result_type(operation: Operation, port: int) -> object:
    attributes = operation.attributes
    if (operation.kind, port) == ("TopKV2", 1):
        return attributes.get("index_type", np.dtype("int32"))
    if stated := next((key for key in RESULT_TYPES if key in attributes), None):
        return attributes[stated]
    if operation.kind in _DEFAULT_RESULT_TYPES:
        return np.dtype(_DEFAULT_RESULT_TYPES[operation.kind])
    return attributes.get("T" if "T" in attributes else "Tparams")
