"""Runs an operator on many samples at once, which saves Python's cost per call.

Every computed array gets a new first axis, for the samples. A rule says how one call of the
operator's kernel covers them all. An operator without a rule is run on each sample in turn, so
samples never mix, whatever the graph does with its own batch axis.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from circle_core import Array, Graph, Node, NodeVisitor, NotStatic, Value, ops, visits
from circle_interpreter.api import Interpreter, Observer

Operands = list[Array | None]

_CACHED_ELEMENTS = 1 << 18
"""Samples are stacked until the largest activation has this many, and still fits the cache."""
_MAX_STACK = 128
_LAYERS = (
    *(ops.Conv2D, ops.DepthwiseConv2D, ops.FullyConnected, ops.Pool2D, ops.InstanceNorm),
    *(ops.ResizeBilinear, ops.ResizeNearestNeighbor, ops.DepthToSpace, ops.SpaceToDepth),
)


def can_stack(graph: Graph) -> bool:
    """Whether the graph has inputs, and neither state nor calls of other graphs."""
    return bool(graph.inputs) and not any(
        node.callees() or graph.has_effects(node) for node in graph
    )


def stack_size(graph: Graph) -> int:
    """How many samples are best run at once."""
    computed = [value for value in graph.values() if not value.is_stored]
    if not can_stack(graph) or any(None in value.shape[1:] for value in computed):
        return 1
    largest = max(math.prod(filter(None, value.shape)) for value in computed)
    return min(max(_CACHED_ELEMENTS // largest, 1), _MAX_STACK)


def walk_stacked(
    interpreter: Interpreter,
    graph: Graph,
    samples: Sequence[Sequence[Array]],
    observe: Observer | None = None,
) -> Iterator[tuple[Node, Mapping[Value, Array]]]:
    """Runs a graph that `can_stack`. Raises `NotStatic` if a shape differs between the samples.

    It pauses before each node, and gives the node and the live stacks. The caller may then replace
    the node's constants.

    Args:
        observe: Sees the stack of each input and each result as it comes.
    """
    stacks: dict[Value, Array] = {}

    def keep(values: Iterable[Value], computed: Iterable[Array]) -> None:
        for value, array in zip(values, computed, strict=True):
            stacks[value] = array
            if observe:
                observe(value, array)

    keep(graph.inputs, map(_stack, zip(*samples, strict=True)))
    last_use = {value: node for node in graph for value in node.values}
    for node in graph:
        yield node, stacks
        keep(node.results, evaluate_stacked(interpreter, node, stacks, len(samples)))
        for value in node.values:
            if last_use.get(value) is node:
                stacks.pop(value, None)


def _stack(arrays: Sequence[Array]) -> Array:
    if len({array.shape for array in arrays}) > 1:
        raise NotStatic("the samples have different shapes")
    return np.stack(arrays) if len(arrays) > 1 else arrays[0][None]


def evaluate_stacked(
    interpreter: Interpreter, node: Node, stacks: Mapping[Value, Array], count: int
) -> list[Array]:
    """The node's results for `count` samples. Operands that `stacks` lacks are constants."""
    operands = [
        None if value is None else stacks[value] if value in stacks else value.data
        for value in node.operands
    ]
    varying = [value in stacks for value in node.operands]
    if count > 1 and any(varying):
        rules = _AtOnce(lambda given: interpreter.evaluate(node, given)[0], operands, varying)
        if (result := rules.visit(node)) is not None:
            return [result]

    def sample(number: int) -> Operands:
        pairs = zip(operands, varying, strict=True)
        return [
            array[number, ...] if array is not None and varies else array for array, varies in pairs
        ]

    each = [interpreter.evaluate(node, sample(number)) for number in range(count)]
    return list(map(_stack, zip(*each, strict=True)))


class _AtOnce(NodeVisitor[Array | None]):
    """The stacked result from one call of the kernel; None if the operator doesn't allow that."""

    def __init__(
        self, kernel: Callable[[Operands], Array], operands: Operands, varying: list[bool]
    ) -> None:
        self.kernel, self.operands, self.varying = kernel, operands, varying

    @visits(ops.Elementwise, ops.BatchMatMul, ops.Softmax, ops.LogSoftmax, ops.RmsNorm)
    def broadcasting(self, node: Node) -> Array | None:
        """These take any number of leading axes."""
        given = list(zip(self.operands, self.varying, strict=True))
        rank = max(array.ndim - varies for array, varies in given if array is not None)
        return self.kernel(
            [
                np.expand_dims(array, tuple(range(1, 2 + rank - array.ndim)))
                if array is not None and varies
                else array
                for array, varies in given
            ]
        )

    @visits(*_LAYERS)
    def batched(self, node: Node) -> Array | None:
        """These treat each index of the first axis alone, so the samples join that axis."""
        x, *others = self.operands
        if x is None or x.ndim < 3 or not x.size or any(self.varying[1:]):
            return None
        result = self.kernel([x.reshape(-1, *x.shape[2:]), *others])
        return result.reshape(len(x), -1, *result.shape[1:])

    def default(self, node: Node) -> None:
        return None
