"""Carries shapes from a graph's inputs to its outputs, and through the subgraphs that it calls."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from circle_core import Graph, Inference, Module, Node, Shape, Value, ops

from .computed import update_shapes

_SIZED_BY_DATA = ops.Where, ops.Unique, ops.Range


def tensors(module: Module) -> Iterator[Value]:
    """The inputs and results of all graphs."""
    for graph in module.graphs:
        yield from graph.inputs
        for node in graph.nodes:
            yield from node.results


class Propagation:
    """One sweep over a module. Producers come first in a graph, so only loops need several.

    Where no rule can tell, the shape that the file states stands, unless there is cause for doubt.

    Attributes:
        has_guesses: Whether the file marks no axis as open. Older converters wrote a guess instead.
        outdating: Values that aren't as the file has them, so that what it says after them is void.
    """

    def __init__(self, module: Module, inference: Inference) -> None:
        self.module, self.inference = module, inference
        self.has_guesses = not any(None in value.shape for value in tensors(module))
        self.outdating: set[Value] = set()
        self.entered: set[Graph] = set()

    def run(self, graph: Graph) -> None:
        for node in graph.nodes:
            if isinstance(node, (ops.While, ops.If)) and not node.is_opaque:
                self.control_flow(node)
                continue
            for index in node.callees():
                self.enter(self.module.graphs[index], ())
            self.operator(node)

    def operator(self, node: Node) -> None:
        if self.outdating.isdisjoint(node.operands) and not self.may_be_guessed(node):
            update_shapes(node, self.inference)
            return
        stated = [result.shape for result in node.results]
        for result in node.results:
            result.shape = (None,) * result.rank
        update_shapes(node, self.inference)
        for result, shape in zip(node.results, stated, strict=True):
            may_hold_sizes = result.dtype.is_integer and not result.is_quantized
            if may_hold_sizes or contradicts(result.shape, shape):
                self.outdating.add(result)

    def may_be_guessed(self, node: Node) -> bool:
        """Whether other operators rely on a shape that the numbers of a run may decide."""
        if not self.has_guesses or node.is_opaque:
            return False
        if not isinstance(node, _SIZED_BY_DATA):
            sizes = set(filter(_is_computed_integer, node.operands))
            if not (sizes and sizes - {getattr(node, "input", None)}):
                return False
            if not self.inference.shape_rules.find(node):
                return False
        is_read = any(user.results for result in node.results for user in result.users)
        return is_read and all(value.has_rank for value in node.values)

    def control_flow(self, node: ops.While | ops.If) -> None:
        graphs = self.module.graphs
        sources: list[Sequence[Value]]
        if isinstance(node, ops.While):
            body = graphs[node.body_subgraph_index]
            self.enter(body, node.inputs)
            while self.enter(body, body.outputs):
                pass
            self.enter(graphs[node.cond_subgraph_index], body.inputs)
            sources = [body.inputs, body.outputs]
        else:
            for index in node.callees():
                self.enter(graphs[index], node.inputs)
            sources = [graphs[index].outputs for index in node.callees()]
        self.inference.update_shapes(node)
        for result, *origins in zip(node.results, *sources, strict=False):
            self.cover(result, origins)

    def enter(self, graph: Graph, arguments: Sequence[Value]) -> bool:
        """A runtime resizes a subgraph to what it is given. True if that changes an input."""
        changed = False
        for parameter, argument in zip(graph.inputs, arguments, strict=False):
            changed |= self.cover(parameter, self.origins(graph, parameter, argument))
        if changed or graph not in self.entered:
            self.entered.add(graph)
            self.run(graph)
        return changed

    def origins(self, graph: Graph, parameter: Value, argument: Value) -> list[Value]:
        """Those whose shapes an input of a subgraph must allow for."""
        return [parameter, argument]

    def cover(self, value: Value, origins: Sequence[Value]) -> bool:
        """Gives `value` the dimensions that all of `origins` agree on. True if that is a change."""
        if not all(origin.has_rank and origin.rank == value.rank for origin in origins):
            return False
        stated, axes = value.shape, zip(*(origin.shape for origin in origins), strict=True)
        value.shape = tuple(dims[0] if len(set(dims)) == 1 else None for dims in axes)
        if contradicts(value.shape, stated):
            self.outdating.add(value)
        return value.shape != stated


def contradicts(shape: Shape, stated: Shape) -> bool:
    return any(old not in (None, new) for old, new in zip(stated, shape, strict=False))


def _is_computed_integer(value: Value | None) -> bool:
    if value is None or not value.dtype.is_integer:
        return False
    return not (value.is_stored or value.is_quantized)
