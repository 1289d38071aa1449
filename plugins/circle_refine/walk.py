"""Runs a graph from one layer to the next, so that only the live activations are in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from circle_core import Array, Graph, Node, ops
from circle_interpreter.api import Interpreter, stack_size

from .layers import is_product

Batch = Sequence[Sequence[Array]]


def layers_of(graph: Graph) -> Iterator[ops.Linear]:
    """In the order in which they run, with those inside composites."""
    for node in graph:
        if is_product(node):
            yield node
        elif body := _decomposition(node):
            yield from layers_of(body)


def layer_inputs(interpreter: Interpreter, graph: Graph, batch: Batch) -> Iterator[Array]:
    """The input of each of `layers_of`. The layer may get new weights before the walk goes on."""
    for node, stacks in interpreter.walk(graph, batch):
        if is_product(node):
            yield stacks[node.input] if node.input in stacks else node.input.data
        elif (body := _decomposition(node)) and any(layers_of(body)):
            operands = list(filter(None, node.operands))
            arguments = [
                [stacks[each][sample] if each in stacks else each.data for each in operands]
                for sample in range(len(batch))
            ]
            yield from layer_inputs(interpreter, body, arguments)


def batch_size(graph: Graph) -> int:
    """Each batch decodes the weights anew, so batches grow until a layer's input is as large."""
    size = stack_size(graph)
    largest_input = max((layer.input.default_size for layer in layers_of(graph)), default=1)
    largest_constant = max(
        (each.default_size for each in graph.values() if each.is_stored), default=0
    )
    return max(size, largest_constant // (largest_input or 1)) if size > 1 else 1


def _decomposition(node: Node) -> Graph | None:
    if isinstance(node, ops.StablehloComposite) and node.graph and node.graph.module:
        return node.graph.module.graphs[node.decomposition_subgraph_index]
    return None
