"""Other shapes for a model's inputs, and for all that follows from them."""

from __future__ import annotations

from collections.abc import Mapping

from circle_core import Context, Graph, Inference, Module, Node, Shape, Value, ops

from .propagation import Propagation, contradicts, entry_graphs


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
        for graph in entry_graphs(module):
            resizing.run(graph)
    return bool(shapes)


def single_batches(module: Module) -> dict[Value, Shape]:
    """The inputs whose first dimension is unknown, each with its shape for a batch of 1."""
    inputs = (value for graph in entry_graphs(module) for value in graph.inputs)
    return {value: (1, *value.shape[1:]) for value in inputs if value.shape[:1] == (None,)}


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
            self.follow_batch(node)
        for state in filter(None, node.operands):
            if state.is_variable and state.rank == 2:
                self.resize_state(node, state)
        super().operator(node)

    def follow_batch(self, node: ops.Reshape) -> None:
        """Converters write the batch into a Reshape that only rearranges each sample."""
        old, new = self.former.get(node.input, ()), node.input.shape
        wanted = node.result.shape
        is_fixed = node.result.is_static and (node.shape is None or node.shape.is_constant)
        if is_fixed and old[:1] == wanted[:1] != new[:1] and old[1:] == new[1:]:
            node.shape = Value.constant([new[0] or -1, *node.result.static_shape[1:]])
            node.complete()

    def resize_state(self, node: Node, state: Value) -> None:
        """A recurrent layer keeps a row of state for each sample of its first operand."""
        sequence = node.values[0]
        axis = 1 if node.options.get("time_major") and sequence.rank == 3 else 0
        former = self.former.get(sequence, ())
        if len(former) > 1 and (former[axis] is None or state.shape[0] in (None, former[axis])):
            state.shape = sequence.shape[axis] or state.shape[0], state.shape[1]
