"""Where a quantized model adds noise: in each rounded activation, and each node's constants."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import ClassVar

import attrs
import numpy as np

from circle_core import Array, DType, Graph, Node, Value, ops
from circle_interpreter.api import Interpreter, from_real, to_real
from circle_quantization.api import is_real

Stacks = Mapping[Value, Array]

_CONVERSIONS = (ops.Quantize, ops.Dequantize)
_COPIERS = (ops.MovesData, ops.Join, ops.MaxPool2D)


@attrs.frozen(eq=False)
class Source:
    """Something that adds noise to a `value` of the float model."""

    value: Value
    is_weights: ClassVar[bool] = False
    """Whether it is the constants of the value's producer, and not the value's own grid."""

    def disturb(self, interpreter: Interpreter, stack: Array, stacks: Stacks) -> Array:
        """The value's `stack` with the noise. `stacks` holds its producer's operands."""
        raise NotImplementedError


@attrs.frozen(eq=False)
class RoundedActivation(Source):
    """The value is put on the grid of `like`."""

    like: Value

    def disturb(self, interpreter: Interpreter, stack: Array, stacks: Stacks) -> Array:
        with np.errstate(over="ignore"):  # a mask saturates
            return to_real(self.like, from_real(self.like, stack))


@attrs.frozen(eq=False)
class RoundedWeights(Source):
    """The value's producer computes with its constants as they were quantized."""

    quantized: Mapping[Value, Value]
    is_weights = True

    def disturb(self, interpreter: Interpreter, stack: Array, stacks: Stacks) -> Array:
        node = self.value.producer
        assert node is not None
        rounded = {
            exact: Value.constant(to_real(twin, twin.data))
            for exact, twin in self.quantized.items()
        }
        operands = [operand and rounded.get(operand, operand) for operand in node.operands]
        stand_in = type(node)(operands, node.results, **node.options)
        return interpreter.evaluate_stacked(stand_in, stacks, len(stack))[0]


def counterparts(reference: Graph, quantized: Graph) -> dict[Value, Value]:
    """For each float activation, the one that has its place in the quantized graph, by name."""
    namesakes: defaultdict[str, deque[Value]] = defaultdict(deque)
    for value in activations_of(quantized):
        namesakes[value.name].append(value)
    twins = {}
    for value in activations_of(reference):
        candidates = namesakes[value.name]
        twin = candidates.popleft() if candidates else None
        if twin and value.dtype is DType.FLOAT32 and twin.shape == value.shape:
            # A conversion at an output has taken over the name.
            while isinstance(twin.producer, _CONVERSIONS) and not isinstance(
                value.producer, _CONVERSIONS
            ):
                twin = twin.producer.input
            twins[value] = twin
    return twins


def coarsest(twin: Value) -> Value | None:
    """Of a value and its conversions, the one that has the widest steps; None if all are float."""
    forms = [twin]
    for form in forms:
        forms += [user.result for user in form.users if isinstance(user, _CONVERSIONS)]
    steps = {form: form.qparam.scale for form in forms if form.qparam and form.is_quantized}
    return max(steps, key=steps.__getitem__, default=None)


def sources_of(twins: Mapping[Value, Value], quantized: Graph) -> Iterator[Source]:
    """In the order of the graph. `twins` are the `counterparts`."""
    stored = {value.name: value for value in quantized.values() if value.is_stored}
    for value, twin in twins.items():
        node = value.producer
        if node and len(node.results) == 1 and (constants := _constants(node, twin, stored)):
            yield RoundedWeights(value, constants)
        if (like := coarsest(twin)) and not _is_copy(twin, like):
            yield RoundedActivation(value, like)


def activations_of(graph: Graph) -> list[Value]:
    return [*graph.inputs, *(result for node in graph for result in node.results)]


def _constants(node: Node, twin: Value, stored: Mapping[str, Value]) -> dict[Value, Value]:
    """Names are the last resort, for an operator that was respelled: they need not be unique."""
    if twin.producer and type(twin.producer) is type(node):
        candidates = [operand and _as_stored(operand) for operand in twin.producer.operands]
    else:
        candidates = [operand and stored.get(operand.name) for operand in node.operands]
    return {
        exact: rounded
        for exact, rounded in zip(node.operands, candidates, strict=False)
        if exact and exact.is_constant and exact.dtype is DType.FLOAT32
        if rounded and rounded.is_stored and rounded.is_quantized and rounded.shape == exact.shape
    }


def _as_stored(value: Value) -> Value:
    return value.producer.input if isinstance(value.producer, ops.Dequantize) else value


def _is_copy(twin: Value, like: Value) -> bool:
    """Whether its elements come on the grid of `like` already, so that rounding adds nothing."""
    node = twin.producer
    return isinstance(node, _COPIERS) and all(
        operand.grid == like.grid for operand in node.operands if operand and is_real(operand)
    )
