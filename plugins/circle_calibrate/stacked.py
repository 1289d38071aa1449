"""Runs an operator on many samples at once, which saves Python's cost per call.

Every computed array gets a new first axis, for the samples. A rule says how one call of the
operator's kernel covers them all. An operator without a rule is run on each sample in turn, so
samples never mix, whatever the graph does with its own batch axis.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from circle_core import Array, Graph, Node, NodeVisitor, NotStatic, Value, ops, visits
from circle_interpreter.api import Interpreter

Operands = list[Array | None]

_LAYERS = (
    *(ops.Conv2D, ops.DepthwiseConv2D, ops.FullyConnected, ops.Pool2D, ops.InstanceNorm),
    *(ops.ResizeBilinear, ops.ResizeNearestNeighbor, ops.DepthToSpace, ops.SpaceToDepth),
)


def can_stack(graph: Graph) -> bool:
    """Whether the graph has inputs, and neither state nor calls of other graphs."""
    return bool(graph.inputs) and not any(
        node.callees() or graph.has_effects(node) for node in graph
    )


def stack(arrays: Sequence[Array]) -> Array:
    """Raises `NotStatic` if the shape differs from sample to sample."""
    if len({array.shape for array in arrays}) > 1:
        raise NotStatic("the samples have different shapes")
    return np.stack(arrays) if len(arrays) > 1 else arrays[0][None]


def run_stacked(
    interpreter: Interpreter, graph: Graph, samples: Sequence[Sequence[Array]]
) -> Iterator[tuple[Value, Array]]:
    """Each input and result of a graph that `can_stack`, as it is computed."""
    stacks = dict(zip(graph.inputs, map(stack, zip(*samples, strict=True)), strict=True))
    yield from stacks.items()
    for node, finished in schedule(graph):
        results = evaluate_stacked(interpreter, node, stacks, len(samples))
        for value, result in zip(node.results, results, strict=True):
            stacks[value] = result
            yield value, result
        for value in finished:
            del stacks[value]


def schedule(graph: Graph) -> list[tuple[Node, list[Value]]]:
    """The nodes in order, each with the computed values that nothing needs after it."""
    needed, steps = set(graph.outputs), []
    for node in reversed(graph):
        finished = {value for value in node.values if not value.is_stored} - needed
        needed |= finished
        steps.append((node, list(finished)))
    return steps[::-1]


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
    return list(map(stack, zip(*each, strict=True)))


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
