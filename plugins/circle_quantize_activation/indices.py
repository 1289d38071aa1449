"""Floats that stand for whole numbers: the word numbers that Keras gives an Embedding, or a count."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from circle_core import DType, Module, Node, Value, ops
from circle_quantization.api import Stage, is_float_activation

Sources = defaultdict[Value, list[Value]]

_EXACT = (
    ops.MovesData, ops.Join, ops.Elementwise, ops.Cumsum, ops.Reduction, ops.PadV2, ops.Fill,
    ops.Range, ops.Select, ops.ReadVariable,
)  # fmt: skip
"""The operators with which indices are computed. What a layer gives is never exact."""


class KeepIndicesExact(Stage):
    """Leaves all float that leads to a Cast to indices or a loop's condition, or that counts.

    Rounding word number 517 to a grid would look up another word, and a rounded count stands still.
    """

    name = "keep_indices_exact"
    provides = ("exact indices",)
    needs = ("ranges", "trained ranges")

    def run_module(self, module: Module) -> bool:
        readers = list(_readers_of_whole_numbers(module))
        if not readers:
            return False
        sources = _sources(module)
        rounded = _rounded_values(module, sources)
        readers = [node for node in readers if rounded.isdisjoint(node.operands)]
        pending = list(dict.fromkeys(value for node in readers for value in self.keep_float(node)))
        seen = set(pending)
        for value in pending:
            if value.producer is None or value in sources:
                self.recipe.exact_inputs.add(value)
            earlier = [*sources[value], *self.keep_float(value.producer)]
            pending += [each for each in dict.fromkeys(earlier) if each not in seen]
            seen.update(earlier)
        return False

    def keep_float(self, node: Node | None) -> list[Value]:
        """Gives the operands that must then be exact too."""
        if node is None or _is_origin(node):
            return []
        self.recipe.keep_float(node, "computes indices")
        return _floats(node)


def _nodes(module: Module) -> Iterator[Node]:
    return (node for graph in module.graphs for node in graph)


def _floats(node: Node) -> list[Value]:
    return [value for value in node.operands if value and is_float_activation(value)]


def _readers_of_whole_numbers(module: Module) -> Iterator[Node]:
    for node in _nodes(module):
        if isinstance(node, ops.While):
            condition = module.graphs[node.cond_subgraph_index]
            tests = (each for each in condition if isinstance(each, ops.Comparison))
            yield from filter(_floats, tests)
        elif _makes_indices(node) or _counts(node):
            yield node


def _makes_indices(node: Node) -> bool:
    return (
        isinstance(node, ops.Cast)
        and is_float_activation(node.input)
        and node.result.dtype in (DType.INT32, DType.INT64)
        and any(not isinstance(user, ops.Return) for user in node.result.users)
    )


def _counts(node: Node) -> bool:
    """Whether it is `variable += constant`."""
    return (
        isinstance(node, ops.Add | ops.Sub)
        and [type(value.producer) for value in _floats(node)] == [ops.ReadVariable]
        and any(isinstance(user, ops.AssignVariable) for user in node.result.users)
    )


def _is_origin(node: Node) -> bool:
    """Whether its results are as exact as inputs are. A detector gives its classes as floats."""
    return isinstance(node, ops.Custom)


def _sources(module: Module) -> Sources:
    """For a subgraph's inputs and for what is read from a variable, the activations handed over."""
    sources: Sources = defaultdict(list)
    assigned: defaultdict[str, list[Value]] = defaultdict(list)
    for node in _nodes(module):
        if isinstance(node, ops.ReadVariable):
            sources[node.result] = assigned[_variable(node)]  # the list grows as writers are met
        elif isinstance(node, ops.AssignVariable):
            assigned[_variable(node)] += _floats(node)
        passed = [node.inputs if isinstance(node, ops.If) else node.operands]
        if isinstance(node, ops.While):
            passed.append(module.graphs[node.body_subgraph_index].outputs)
        for callee in node.callees():
            for taken, *given in zip(module.graphs[callee].inputs, *passed, strict=False):
                sources[taken] += [each for each in given if each and is_float_activation(each)]
    return sources


def _variable(access: ops.ReadVariable | ops.AssignVariable) -> str:
    handle = access.resource.producer
    return handle.shared_name if isinstance(handle, ops.VarHandle) else ""


def _rounded_values(module: Module, sources: Sources) -> set[Value]:
    """The floats that depend on a layer or the like, which is quantized in any case."""
    takers: Sources = defaultdict(list)
    for taken, given in sources.items():
        for value in given:
            takers[value].append(taken)
    layers = (node for node in _nodes(module) if not (isinstance(node, _EXACT) or _is_origin(node)))
    pending = [value for node in layers for value in node.results]
    rounded: set[Value] = set()
    for value in pending:
        if is_float_activation(value) and value not in rounded:
            rounded.add(value)
            readers = (user for user in value.users if not _is_origin(user))
            pending += [*takers[value], *(each for user in readers for each in user.results)]
    return rounded
