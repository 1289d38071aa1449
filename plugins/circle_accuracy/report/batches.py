"""Runs float and quantized graphs alike, on batches of real samples, within a limit of work."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

from circle_calibrate.api import Sample, can_stack, stack_size, walk_stacked
from circle_core import Array, Graph, Node, Value, ops
from circle_interpreter.api import Interpreter, from_real, to_real
from circle_quantization.api import Recipe

Batch = Sequence[Sample]

_PRODUCTS_PER_ELEMENT = 100
_ELEMENTS_PER_CALL = 1000


def size_of(value: Value) -> int:
    """The number of elements, with unknown dimensions as 1."""
    return math.prod(dim or 1 for dim in value.shape)


def products_of(node: Node, recipe: Recipe) -> int:
    """About how many multiplications a run of the node takes."""
    if isinstance(node, ops.BatchMatMul) and node.result.rank:
        return size_of(node.x) * (node.result.shape[-1] or 1)
    if (layer := recipe.layer_of(node)) and layer.filter.rank:
        return size_of(node.result) * size_of(layer.filter) // (layer.filter.shape[layer.axis] or 1)
    return sum(map(size_of, node.results))


def work_of(graph: Graph, recipe: Recipe) -> int:
    """The interpreter's effort for one sample, in elements. Unlike a clock, it is reproducible."""
    products = sum(products_of(node, recipe) for node in graph)
    elements = sum(size_of(value) for value in graph.values() if not value.is_stored)
    return 1 + elements + products // _PRODUCTS_PER_ELEMENT + _ELEMENTS_PER_CALL * len(graph)


def batches_of(samples: Sequence[Sample], graph: Graph) -> list[Batch]:
    size = stack_size(graph)
    batches: list[Batch] = []
    for _, alike in itertools.groupby(samples, lambda sample: [array.shape for array in sample]):
        while batch := list(itertools.islice(alike, size)):
            batches.append(batch)
    return batches


def trace(interpreter: Interpreter, graph: Graph, batch: Batch) -> dict[Value, Array]:
    """Each input and result as it is stored, with the samples along a new first axis."""
    samples = [list(map(from_real, graph.inputs, sample)) for sample in batch]
    stacks: dict[Value, Array] = {}
    if can_stack(graph):
        for _ in walk_stacked(interpreter, graph, samples, stacks.__setitem__):
            pass
    else:
        (sample,) = samples
        interpreter.run(graph, sample, lambda value, array: stacks.update({value: array[None]}))
    return stacks


def compute(
    interpreter: Interpreter, graph: Graph, batch: Batch, wanted: Sequence[Value]
) -> list[Array]:
    """The real numbers of some inputs and results."""
    stacks = trace(interpreter, graph, batch)
    return [to_real(value, stacks[value]) for value in wanted]
