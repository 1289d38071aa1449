"""The walk over a foreign graph: each operation goes to its converter, and refusals add up."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from circle_core import Context, Declined, Graph, ModelError, Node, NotStatic, Value, require
from circle_interpreter.api import Interpreter

_FOLDED_BYTES = 1 << 12
"""Enough for any arithmetic on shapes. Larger constants are left to the pass that folds."""


class Operation(NamedTuple):
    """A node of a foreign graph. An empty name stands for an input that is left out."""

    kind: str
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    attributes: Mapping[str, Any]
    version: int = 0


Converter = Callable[..., Value | Sequence[Value]]
"""`converter(build, operation, *inputs)` gives the outputs, and declines what it cannot keep exact."""


class Translation:
    """Builds a graph from operations that come in an order in which they can run.

    Attributes:
        values: By their foreign names. A front end enters the inputs and the constants.
    """

    def __init__(self, context: Context, converters: Mapping[str, Converter]) -> None:
        self.graph = Graph()
        self.values: dict[str, Value] = {}
        self._context, self._converters = context, converters
        self._interpreter = Interpreter(context)

    def add(self, operations: Iterable[Operation]) -> None:
        """Raises one `ModelError` for all operations that cannot be translated."""
        refusals: list[str] = []
        for operation in operations:
            try:
                require(operation.kind in self._converters, "there is no converter for it")
                is_reachable = all(name in self.values for name in filter(None, operation.inputs))
                if is_reachable or not refusals:
                    self._convert(operation)
            except (Declined, NotStatic, ModelError) as reason:
                refusals.append(f"{operation.kind} {operation.name!r}: {reason}")
        if refusals:
            raise ModelError("some operators cannot be translated:", *refusals)

    def _convert(self, operation: Operation) -> None:
        for name in filter(None, operation.inputs):
            require(name in self.values, f"nothing computes its input {name!r}")
        build = self._context.builder(self.graph)
        inputs = [self.values[name] if name else None for name in operation.inputs]
        built = self._converters[operation.kind](build, operation, *inputs)
        folded: dict[Value, Value] = {}
        for node in build.created:
            folded |= self._fold(node)
        results = [built] if isinstance(built, Value) else built
        for name, result in zip(operation.outputs, results, strict=False):
            if result.producer in build.created:
                result.name = name
            self.values[name] = folded.get(result, result)

    def _fold(self, node: Node) -> dict[Value, Value]:
        """Computes small constants at once, since later converters need shapes and axes as such."""
        operands = [value for value in node.operands if value]
        is_small = all(
            value.is_static and value.dtype.bytes_for(value.size) <= _FOLDED_BYTES
            for value in node.values
        )
        is_constant = operands and all(value.is_constant for value in operands)
        if not (
            is_constant and is_small and self._interpreter.can_run(node)
        ) or self.graph.has_effects(node):
            return {}
        arrays = self._interpreter.evaluate(
            node, [value.data if value else None for value in node.operands]
        )
        constants = {
            result: Value.constant(array, result.dtype, result.name, qparam=result.qparam)
            for result, array in zip(node.results, arrays, strict=True)
        }
        for result, constant in constants.items():
            self.graph.replace_uses(result, constant)
        self.graph.erase(node)
        return constants
