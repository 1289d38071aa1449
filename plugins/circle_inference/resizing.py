"""Other shapes for a model's inputs, and for all that follows from them."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate, pairwise
from operator import mul

from circle_core import Context, Graph, Inference, ModelError, Module, Node, Shape, Value, ops

from .dims import product
from .propagation import Propagation, contradicts


def resize_inputs(context: Context, module: Module, shapes: Mapping[Value, Shape]) -> bool:
    """Gives inputs these shapes, and derives all others anew. True if any of the inputs changed.

    Raises a `ModelError` that names the first operator which cannot take its new operands.
    """
    shapes = {
        value: shape
        for value, shape in shapes.items()
        if not (value.has_rank and value.shape == shape)
    }
    if shapes:
        resizing = _Resizing(module, context.inference)
        for value, shape in shapes.items():
            resizing.resize(value, shape)
        for graph in module.entry_graphs:
            resizing.run(graph)
    return bool(shapes)


def single_batches(module: Module) -> dict[Value, Shape]:
    """The inputs whose first dimension is unknown, each with its shape for a batch of 1."""
    inputs = (value for graph in module.entry_graphs for value in graph.inputs)
    return {value: (1, *value.shape[1:]) for value in inputs if value.shape[:1] == (None,)}


def _merged_axes(before: Shape, after: Shape) -> dict[int, list[int]]:
    """For each axis that a Reshape makes of whole axes, those. Only a batch may be 1 or unknown."""
    first = int(bool(before) and before[:1] == after[:1])
    merged = {0: [0]} if first else {}
    if None in (*before[first:], *after[first:]):
        return merged
    old_ends, new_ends = (
        list(accumulate((dim or 0 for dim in shape[first:]), mul, initial=1))
        for shape in (before, after)
    )
    for axis, (start, end) in enumerate(pairwise(new_ends), first):
        if start < end and start in old_ends and end in old_ends:
            spans = enumerate(pairwise(old_ends), first)
            merged[axis] = [source for source, (low, high) in spans if start <= low < high <= end]
    return merged


class _Resizing(Propagation):
    def __init__(self, module: Module, inference: Inference) -> None:
        super().__init__(module, inference)
        self.former: dict[Value, Shape] = {}

    def resize(self, value: Value, shape: Shape) -> None:
        if contradicts(shape, value.shape):
            self.outdating.add(value)
        self.former[value] = value.shape
        value.shape, value.has_rank = shape, True

    def origins(self, graph: Graph, parameter: Value, argument: Value) -> list[Value]:
        return super().origins(graph, parameter, argument) if graph in self.entered else [argument]

    def operator(self, node: Node) -> None:
        self.former |= {result: result.shape for result in node.results}
        if isinstance(node, ops.Reshape):
            self.follow_axes(node)
        elif isinstance(node, ops.TransposeConv | ops.Conv3DTranspose):
            self.follow_strides(node)
        for state in filter(None, node.operands):
            if state.is_variable and state.rank == 2:
                self.resize_state(node, state)
        super().operator(node)
        if isinstance(node, ops.Pool2D | ops.Linear):
            result = node.result
            if 0 in result.shape[1:] and 0 not in self.former[result]:
                raise ModelError(f"{node}: its window is larger than {node.input.type}")

    def follow_axes(self, node: ops.Reshape) -> None:
        """Converters write sizes into a Reshape that only keeps axes, or merges them."""
        old, new = self.former.get(node.input, ()), node.input.shape
        if len(old) != len(new) or old == new or (node.shape and not node.shape.is_constant):
            return
        asked = node.shape.ints if node.shape else node.new_shape
        if len(asked) != node.result.rank:
            return
        sizes = list(asked)
        for axis, sources in _merged_axes(old, node.result.shape).items():
            if asked[axis] != -1:
                sizes[axis] = product(new[source] for source in sources) or -1
        if sizes != list(asked) and sizes.count(-1) <= 1:
            node.shape = Value.constant(sizes)
            node.complete()

    def follow_strides(self, node: ops.TransposeConv | ops.Conv3DTranspose) -> None:
        """Its result grows by a stride for each position that its input gains."""
        old, new = self.former.get(node.input, ()), node.input.shape
        if not (node.output_shape.is_constant and len(old) == len(new) == node.output_shape.size):
            return
        names = "stride_d", "stride_h", "stride_w"
        strides = 1, *(node.options[name] for name in names if name in node.options)
        sizes = list(node.output_shape.ints)
        for axis, (before, after, stride) in enumerate(zip(old, new, strides, strict=False)):
            if after is None and before is not None:
                raise ModelError(
                    f"{node}: its constant output_shape cannot follow {node.input.type}"
                )
            if after is not None and axis == 0:
                sizes[axis] = after
            elif after is not None and before is not None:
                sizes[axis] += (after - before) * stride
        if tuple(sizes) != node.output_shape.ints:
            node.output_shape = Value.constant(sizes)

    def resize_state(self, node: Node, state: Value) -> None:
        """A recurrent layer keeps a row of state for each sample of its first operand."""
        sequence = node.values[0]
        axis = 1 if node.options.get("time_major") and sequence.rank == 3 else 0
        former = self.former.get(sequence, ())
        if len(former) > 1 and (former[axis] is None or state.shape[0] in (None, former[axis])):
            state.shape = sequence.shape[axis] or state.shape[0], state.shape[1]
