"""The walk over a foreign graph: each operation goes to its converter, and refusals add up."""

from __future__ import annotations

import inspect
from collections import ChainMap, Counter
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from circle_core import (
    Builder,
    CircleError,
    Context,
    Declined,
    DType,
    Graph,
    ModelError,
    Module,
    Node,
    NotStatic,
    Signature,
    Value,
    ops,
    require,
)
from circle_interpreter.api import Interpreter

from .converter import Converter, OperationBuilder
from .files import COMPUTED_TYPES
from .folding import fold
from .refusal import refusal
from .shapes import copied
from .source import Operation, SourceGraph

N = TypeVar("N", bound=Node)
Scope = ChainMap[str, Value]

_MALFORMED = ArithmeticError, AttributeError, LookupError, TypeError, ValueError
"""What a converter raises when a damaged file gives it inputs or attributes of the wrong kind."""
_WORDINGS = {
    "got an unexpected keyword argument": "there is no translation of its attribute",
    "too many positional arguments": "it has too many inputs",
    "missing a required keyword-only argument:": "it lacks",
    "missing a required argument:": "it lacks",
}


class _RefusedInside(Exception):
    """An operation of a body was refused, and its reason is noted already."""


class InliningBuilder(OperationBuilder):
    """The builder that every converter gets. Those of branches, loops and calls translate bodies."""

    def __init__(
        self, translation: _Translation, graph: Graph, operation: Operation, scope: Scope
    ) -> None:
        super().__init__(graph, translation.context.inference)
        self.operation, self._translation, self._scope = operation, translation, scope

    def node(self, operator: type[N], /, *operands: Any, **options: Any) -> N:
        name = self._translation.new_name(f"{self.operation.name}/{operator.__name__}")
        node = super().node(operator, *operands, **{"name": name, **options})
        fold(node, self._translation.interpreter)
        for value in filter(None, node.operands) if node.graph else ():
            require(value.has_rank, f"the rank of {value.name!r} is known only at run time")
            is_computable = value.dtype in COMPUTED_TYPES or issubclass(
                operator, ops.Cast | ops.Dequantize
            )
            require(is_computable, f"LiteRT doesn't compute with {value.dtype}")
        return node

    def inline(self, body: SourceGraph, *inputs: Value) -> list[Value]:
        """Translates a body of the operation into this builder's graph."""
        return self._translation.translate(body, self.graph, inputs, self._scope)

    def into(self, graph: Graph) -> InliningBuilder:
        """A builder for the same operation, which adds its nodes to a subgraph."""
        return InliningBuilder(self._translation, graph, self.operation, self._scope)


def translate(
    context: Context,
    converter_for: Callable[[Operation], Converter | None],
    source: SourceGraph,
    inputs: Sequence[Value],
    output_types: Sequence[DType | None] = (),
) -> Module:
    """The module for a foreign graph. Raises one `ModelError` for all that is refused.

    Inputs of float16 are computed with in float32, as few kernels take them.

    Args:
        output_types: What the outputs are cast to, where the foreign graph states it.
    """
    if not source.outputs:
        raise ModelError("the graph has no outputs")
    translation, graph = _Translation(context, converter_for), Graph()
    module, build = Module([graph]), context.builder(graph)
    graph.inputs = list(inputs)
    widened = [
        build.cast(x, dtype=DType.FLOAT32) if x.dtype is DType.FLOAT16 else x for x in inputs
    ]
    try:
        results = translation.translate(source, graph, widened, Scope())
    except _RefusedInside:
        raise refusal("cannot translate", translation.refusals) from None
    dtypes = output_types or [None] * len(results)
    for name, result, dtype in zip(source.outputs, results, dtypes, strict=True):
        graph.outputs = [*graph.outputs, _as_output(build, result, name, dtype)]
    graph.remove_dead_nodes()
    module.signatures = [
        Signature("serving_default", 0, _places(source.inputs), _places(source.outputs))
    ]
    return module


def _as_output(build: Builder, value: Value, name: str, dtype: DType | None) -> Value:
    """A tensor has one name, so one that is in the interface already is copied."""
    if dtype is DType.FLOAT16 and value.dtype is DType.FLOAT32:
        value = build.cast(value, dtype=dtype)
    elif value.dtype not in COMPUTED_TYPES:
        raise ModelError(f"the output {name!r} is {value.dtype}, which LiteRT doesn't compute with")
    elif dtype not in (None, value.dtype):
        raise ModelError(f"the output {name!r} is declared as {dtype}, but is {value.dtype}")
    elif value.is_constant:
        value = value.copy()
    elif (value.is_output or value in build.graph.inputs) and value.name != name:
        value = copied(build, value)
    value.name = name
    return value


def _places(names: Sequence[str]) -> dict[str, int]:
    return {name: place for place, name in enumerate(names)}


class _Translation:
    def __init__(
        self, context: Context, converter_for: Callable[[Operation], Converter | None]
    ) -> None:
        self.context, self.converter_for = context, converter_for
        self.interpreter = Interpreter(context)
        self.refusals: dict[tuple[str, str], None] = {}
        self._stems: Counter[str] = Counter()

    def new_name(self, stem: str) -> str:
        self._stems[stem] += 1
        return stem if self._stems[stem] == 1 else f"{stem}_{self._stems[stem]}"

    def translate(
        self, source: SourceGraph, graph: Graph, inputs: Sequence[Value], outer: Scope
    ) -> list[Value]:
        require(len(inputs) == len(source.inputs), f"its body should take {len(inputs)} inputs")
        scope = outer.new_child(dict(zip(source.inputs, inputs, strict=True)))
        for operation in source.schedule(outer):
            try:
                converter = self._converter(operation)
                if all(name in scope for name in operation.needs):  # or a producer was refused
                    _convert(InliningBuilder(self, graph, operation, scope), converter, scope)
            except _RefusedInside:
                pass
            except NotStatic as reason:
                self._refuse(operation, f"{reason}; --input-shapes may settle that")
            except (Declined, CircleError) as reason:
                self._refuse(operation, str(reason))
            except _MALFORMED as reason:
                self._refuse(operation, _in_graph_terms(str(reason)))
        if not all(name in scope for name in source.outputs):
            raise _RefusedInside
        return [scope[name] for name in source.outputs]

    def _refuse(self, operation: Operation, reason: str) -> None:
        self.refusals[str(operation), reason] = None  # a loop's body is translated more than once

    def _converter(self, operation: Operation) -> Converter:
        if (converter := self.converter_for(operation)) is None:
            raise Declined("there is no converter for it")
        _signature(converter).bind(None, *operation.inputs, **operation.attributes)
        return converter


_signature = lru_cache(maxsize=512)(inspect.signature)  # more than a front end has converters


def _in_graph_terms(complaint: str) -> str:
    """Words Python's complaint about a call as one about an operation."""
    for phrase, wording in _WORDINGS.items():
        if phrase in complaint:
            return wording + complaint.partition(phrase)[2].partition(". ")[0]
    return f"its inputs or attributes don't fit: {complaint}"


def _convert(build: OperationBuilder, converter: Converter, scope: Scope) -> None:
    operation = build.operation
    inputs = [scope[name] if name else None for name in operation.inputs]
    built = converter(build, *inputs, **operation.attributes)
    results = dict(enumerate([built] if isinstance(built, Value) else built))
    named = {}
    for place, name in enumerate(operation.outputs):
        if not name:
            continue
        if (result := results.get(place)) is None:
            raise Declined(f"there is no translation of its output {name!r}")
        require(result.has_rank, f"the rank of {name!r} is known only at run time")
        if result not in inputs and (result.is_constant or result.producer in build.created):
            result.name = name
        named[name] = result
    scope.update(named)
