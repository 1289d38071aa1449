"""Floats that stand for whole numbers: the word numbers that Keras gives an Embedding, or a count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from circle_core import DType, Graph, Module, Node, Value, ops
from circle_quantization.api import Stage, is_float_activation

_EXACT = (
    ops.MovesData, ops.Join, ops.Elementwise, ops.Cumsum, ops.Reduction, ops.PadV2, ops.Fill,
    ops.Range, ops.Select,
)  # fmt: skip
"""The operators with which indices are computed. What a layer gives is never exact."""


class KeepIndicesExact(Stage):
    """Leaves all float that leads from the inputs to a Cast to indices, or to a loop's condition.

    Rounding word number 517 to a grid would look up another word, and a rounded count may never
    reach its end.
    """

    name = "keep_indices_exact"
    provides = ("exact indices",)
    needs = ("ranges", "trained ranges")

    def run_module(self, module: Module) -> bool:
        readers = [node for graph in module.graphs for node in _readers_of_indices(graph, module)]
        if not readers:
            return False
        sources = _sources_of_inputs(module)
        rounded = _rounded_values(module, sources)
        readers = [node for node in readers if rounded.isdisjoint(node.operands)]
        pending = [value for node in readers for value in self.keep_float(node)]
        seen = set(pending)
        for value in pending:
            if value.producer is None:
                self.recipe.exact_inputs.add(value)
                earlier = sources.get(value, [])
            else:
                earlier = [] if _is_origin(value.producer) else self.keep_float(value.producer)
            pending += [each for each in dict.fromkeys(earlier) if each not in seen]
            seen.update(earlier)
        return False

    def keep_float(self, node: Node) -> list[Value]:
        """Gives the operands that must then be exact too."""
        self.recipe.keep_float(node, "computes indices")
        return _floats(node)


def _floats(node: Node) -> list[Value]:
    return [value for value in node.operands if value and is_float_activation(value)]


def _readers_of_indices(graph: Graph, module: Module) -> Iterator[Node]:
    """The Casts whose integers the model goes on with, and the comparisons that end a loop."""
    for node in graph:
        if isinstance(node, ops.While):
            condition = module.graphs[node.cond_subgraph_index]
            tests = (each for each in condition if isinstance(each, ops.Comparison))
            yield from filter(_floats, tests)
        elif _makes_indices(node):
            yield node


def _makes_indices(node: Node) -> bool:
    return (
        isinstance(node, ops.Cast)
        and is_float_activation(node.input)
        and node.result.dtype in (DType.INT32, DType.INT64)
        and any(not isinstance(user, ops.Return) for user in node.result.users)
    )


def _is_origin(node: Node) -> bool:
    """Whether its results are as exact as inputs are. A detector gives its classes as floats."""
    return isinstance(node, ops.Custom)


def _sources_of_inputs(module: Module) -> dict[Value, list[Value]]:
    """For each float input of a subgraph that is called, the activations that are passed to it."""
    sources: defaultdict[Value, list[Value]] = defaultdict(list)
    for node in (node for graph in module.graphs for node in graph if node.callees()):
        passed = [node.inputs if isinstance(node, ops.If) else node.operands]
        if isinstance(node, ops.While):
            passed.append(module.graphs[node.body_subgraph_index].outputs)
        for callee in node.callees():
            for taken, *given in zip(module.graphs[callee].inputs, *passed, strict=False):
                sources[taken] += [each for each in given if each and is_float_activation(each)]
    return sources


def _rounded_values(module: Module, sources: dict[Value, list[Value]]) -> set[Value]:
    """The floats that depend on a layer or the like, which is quantized in any case."""
    takers: defaultdict[Value, list[Value]] = defaultdict(list)
    for taken, given in sources.items():
        for value in given:
            takers[value].append(taken)
    nodes = (node for graph in module.graphs for node in graph)
    inexact = (node for node in nodes if not (isinstance(node, _EXACT) or _is_origin(node)))
    pending = [value for node in inexact for value in node.results]
    rounded: set[Value] = set()
    for value in pending:
        if is_float_activation(value) and value not in rounded:
            rounded.add(value)
            pending += takers[value]
            pending += [
                each for user in value.users if not _is_origin(user) for each in user.results
            ]
    return rounded
