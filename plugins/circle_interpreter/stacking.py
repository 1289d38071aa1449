"""Runs an operator on many samples at once, which saves Python's cost per call.

Every computed array gets a new first axis, for the samples. A rule says how one call of the
operator's kernel covers them all. An operator without a rule is run on each sample in turn, so
samples never mix, whatever the graph does with its own batch axis.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from circle_core import Array, Graph, Node, NodeVisitor, NotStatic, ops, visits

Operands = list[Array | None]

_CACHED_ELEMENTS = 1 << 18
"""Samples are stacked until the largest activation has this many, and still fits the cache."""
_HEAVY_WEIGHTS = 1 << 26
"""Elements: 256 MB as float32."""
_STREAMED_ELEMENTS = 1 << 24
"""The same for heavy weights: reading those costs more than missing the cache does."""
_MAX_STACK = 128
"""With so many samples in a stack, Python's time for a call no longer shows."""
_LAYERS = (
    *(ops.Conv2D, ops.DepthwiseConv2D, ops.FullyConnected, ops.Pool2D, ops.InstanceNorm),
    *(ops.ResizeBilinear, ops.ResizeNearestNeighbor, ops.DepthToSpace, ops.SpaceToDepth),
)


def can_stack(graph: Graph) -> bool:
    """Whether the graph has inputs, and neither state nor control flow. A composite is neither."""
    return bool(graph.inputs) and all(_keeps_samples_apart(graph, node) for node in graph)


def _keeps_samples_apart(graph: Graph, node: Node) -> bool:
    if isinstance(node, ops.Custom):  # rewrites assume the worst, but a kernel keeps only variables
        return not any(value.is_variable or value.dtype.is_opaque for value in node.values)
    is_control_flow = node.callees() and not isinstance(node, ops.StablehloComposite)
    return not (is_control_flow or graph.has_effects(node))


def stack_size(graph: Graph) -> int:
    """How many samples are best run at once."""
    computed = [value for value in graph.values() if not value.is_stored]
    is_open = any(None in value.shape[1:] for value in computed)
    if is_open or not can_stack(graph) or any(map(_may_be_sized_by_data, graph)):
        return 1
    largest = max(value.default_size for value in computed) or 1
    room = _STREAMED_ELEMENTS if has_heavy_weights(graph) else _CACHED_ELEMENTS
    return min(max(room // largest, 1), _MAX_STACK)


def _may_be_sized_by_data(node: Node) -> bool:
    """Whether samples of one shape may give it results of different shapes."""
    if isinstance(node, ops.Where | ops.Unique):
        return True
    inherits = any(None in value.shape for value in node.operands if value)
    return not inherits and any(None in value.shape for value in node.results)


def has_heavy_weights(graph: Graph) -> bool:
    """Whether it has too many weights to keep as floats. Each run then reads them anew."""
    return sum(value.size for value in graph.values() if value.is_constant) > _HEAVY_WEIGHTS


def batches(graph: Graph, samples: Iterable[Sequence[Array]]) -> Iterator[list[Sequence[Array]]]:
    """The samples in order, in groups that `Interpreter.run_stacked` takes."""
    size = stack_size(graph)
    for _, alike in itertools.groupby(samples, lambda sample: [array.shape for array in sample]):
        while batch := list(itertools.islice(alike, size)):
            yield batch


def stack(arrays: Sequence[Array]) -> Array:
    if len(arrays) == 1:
        return np.asarray(arrays[0])[None]
    if len({array.shape for array in arrays}) > 1:
        raise NotStatic("the samples have different shapes")
    stacked = np.stack(arrays)
    stacked.setflags(write=False)
    return stacked


class AtOnce(NodeVisitor[Array | None]):
    """The stacked result from one call of the kernel; None if the operator doesn't allow that."""

    def __init__(
        self, kernel: Callable[[Operands], Array], operands: Operands, varying: list[bool]
    ) -> None:
        self.kernel, self.operands, self.varying = kernel, operands, varying

    @visits(ops.Elementwise, ops.BatchMatMul, ops.Softmax, ops.LogSoftmax)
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

    @visits(ops.RmsNorm)
    def with_one_gamma(self, node: ops.RmsNorm) -> Array | None:
        return None if any(self.varying[1:]) else self.kernel(self.operands)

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
