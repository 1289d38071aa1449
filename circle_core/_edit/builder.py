"""The builder: makes nodes, and infers the types of their results."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from .. import ops
from .._errors import ModelError
from .._ir.graph import Graph
from .._ir.inference import Inference
from .._ir.node import Node
from .._ir.qparam import QParam
from .._ir.types import DType, Shape, TensorType
from .._ir.value import Value
from .operator_methods import OperatorMethods

N = TypeVar("N", bound=Node)


class Builder(OperatorMethods):
    """Adds nodes to a graph, ahead of `before` or else at its end.

    Each builtin operator is a method that returns the result, as in
    `build.conv2d(x, weights, stride_h=2)`; `node` serves those with several. An operand that is no
    `Value` becomes a constant.

    Attributes:
        created: The nodes made so far.
    """

    def __init__(self, graph: Graph, inference: Inference, before: Node | None = None) -> None:
        self.graph = graph
        self.before = before
        self.created: list[Node] = []
        self._inference = inference
        self._cloned: list[Node] = []

    constant = staticmethod(Value.constant)

    def input(
        self, dtype: DType, shape: Shape, name: str = "", qparam: QParam | None = None
    ) -> Value:
        """Adds an input to the graph."""
        value = Value(dtype, shape, name or f"input_{len(self.graph.inputs)}", qparam=qparam)
        self.graph.inputs.append(value)
        return value

    def node(
        self,
        operator: type[N],
        /,
        *operands: Any,
        dtype: DType | None = None,
        qparam: QParam | None = None,
        types: Sequence[TensorType] | None = None,
        name: str = "",
        **options: Any,
    ) -> N:
        """Makes a node of any operator, with any number of results.

        Args:
            dtype: The results' type, for operators such as Cast whose operands don't tell.
            qparam: The results' quantization. An operator that only moves data keeps its input's.
            types: The results' types and shapes in full, in place of inference.
            name: The first result's name.
        """
        node = operator(self._as_values(operator, operands), **options)
        if qparam is None and isinstance(node, ops.MovesData):
            inherited = node.input.qparam
            qparam = inherited if inherited and len(inherited.scale) <= 1 else None
        if types is None:
            present = (value.dtype for value in node.operands if value)
            likely = dtype or next(present, DType.FLOAT32)
            node.results = tuple(
                Value(likely, None, qparam=qparam) for _ in range(node.result_count)
            )
            if dtype is None:
                self._inference.update_types(node)
        else:
            node.results = tuple(Value(*known, qparam=qparam) for known in types)
        return self._finish(node, name, infer_shapes=types is None)

    def clone(self, node: N, /, *operands: Any, **changes: Any) -> N:
        """Makes a node like `node`, with results of the same element type and quantization.

        Args:
            operands: If given, these replace all of the operands.
            changes: New values for single operands and options, by name.
        """
        operands = operands or node.operands
        for name in node.declared_operands.keys() & changes.keys():
            operands = node.declared_operands[name].put(changes.pop(name), operands)
        results = [Value(result.dtype, None, qparam=result.qparam) for result in node.results]
        twin = node._copy(self._as_values(type(node), operands), results)
        for name, held in changes.items():
            if name not in node.declared_options:
                known = ", ".join([*node.declared_operands, *node.declared_options])
                raise TypeError(f"{node.kind} has no operand or option {name}, only {known}")
            setattr(twin, name, held)
        twin.version = None
        self._cloned.append(node)
        return self._finish(twin, "", infer_shapes=True)

    def like(self, node: Node, /, *operands: Any, **changes: Any) -> Value:
        """The result of `clone`."""
        return self.clone(node, *operands, **changes).result

    def activate(self, value: Value, activation: ops.Activation) -> Value:
        """Applies an activation: fused if this builder has just made `value` and it can be."""
        if activation is ops.Activation.NONE:
            return value
        producer = value.producer
        if (
            isinstance(producer, ops.AbsorbsActivation)
            and producer in self.created
            and producer.activation in (ops.Activation.NONE, activation)
            and activation is not ops.Activation.TANH
            and not value.users
        ):
            producer.activation = activation
            return value
        return self.node(ops.ACTIVATION_OPERATORS[activation], value, qparam=value.qparam).result

    def _as_values(self, operator: type[Node], operands: Sequence[Any]) -> list[Value | None]:
        dtype = None
        if issubclass(operator, ops.Binary):  # in `x + 1`, the 1 has x's type
            dtype = next((given.dtype for given in operands if isinstance(given, Value)), None)
        return [
            given if given is None or isinstance(given, Value) else _exact_constant(given, dtype)
            for given in operands
        ]

    def _finish(self, node: N, name: str, *, infer_shapes: bool) -> N:
        for result in node.results:
            result.name, name = name or self.graph.fresh_name(node.kind.lower()), ""
        if infer_shapes:
            self._inference.update_shapes(node)
        node.complete()
        self.created.append(self.graph.insert(node, before=self.before))
        return node


def _exact_constant(given: Any, dtype: DType | None) -> Value:
    constant = Value.constant(given, dtype)
    if dtype and dtype.is_integer and not (constant.data == given).all():
        raise ModelError(f"{dtype} cannot hold {given}")
    return constant
