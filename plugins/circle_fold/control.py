"""Control flow whose course is the same in every run becomes plain operators."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from functools import cached_property

from circle_core import (
    Builder,
    Context,
    Declined,
    DType,
    Graph,
    Module,
    Node,
    NotStatic,
    Pass,
    Rewrite,
    Value,
    ops,
    require,
)
from circle_core.patterns import If, While, constant

from .constants import SPARE_BYTES, fold, is_foldable

MAX_OPERATORS = 50_000
"""A loop that unrolls into more may well be endless. A thousand steps of an LSTM take half."""


def inlined_graphs(context: Context) -> set[Graph]:
    """The subgraphs that have lost a caller in this run."""
    return set()


class Inlining(Rewrite):
    quantized = True
    requires = ("remove_inlined_graphs",)

    def callee(self, build: Builder, node: Node, index: int) -> Graph:
        assert build.graph.module
        graphs = build.graph.module.graphs
        self.context.state(inlined_graphs).update(graphs[each] for each in node.callees())
        has_state = any(value.is_variable for value in graphs[index].values())
        require(not has_state, "each copy of the subgraph would have a state of its own")
        return graphs[index]

    @cached_property
    def constants(self) -> dict[tuple[Graph, Value], Value]:
        """All copies of a subgraph within one graph share its constants."""
        return {}

    def inline(self, build: Builder, callee: Graph, arguments: Sequence[Value]) -> list[Value]:
        """Builds a copy of `callee`, and gives its outputs. Counters are computed on the way."""
        require(len(arguments) == len(callee.inputs), "the subgraph takes other inputs")
        twins = dict(zip(callee.inputs, arguments, strict=True))

        def twin(value: Value) -> Value:
            return twins.get(value) or self.constants.setdefault((build.graph, value), value.copy())

        for node in callee:
            require(not (node.is_opaque or node.intermediates), f"{node} cannot be copied")
            copy = build.clone(node, *(value and twin(value) for value in node.operands))
            for old, new in zip(node.results, copy.results, strict=True):
                if not new.has_rank:  # no rule could tell, so the file's word stands
                    new.shape, new.has_rank = old.shape, old.has_rank
            twins.update(zip(node.results, self.folded(copy), strict=True))
        return list(map(twin, callee.outputs))

    def folded(self, node: Node) -> Sequence[Value]:
        is_known = all(value is None or value.is_constant for value in node.operands)
        if is_known and is_foldable(node) and not isinstance(node, ops.Effectful):
            with contextlib.suppress(Declined, NotStatic):
                if all(each.dtype.bytes_for(each.size) <= SPARE_BYTES for each in node.results):
                    return fold(self, node, node.operands)
        return node.results


def _as_results(build: Builder, node: Node, values: Sequence[Value]) -> list[Value]:
    """`values`, fit to stand for the results of `node`."""
    require(len(values) == len(node.results) > 0, "the subgraph gives other results, or none")
    unclaimed = {result for made in build.created for result in made.results}
    results = []
    for old, value in zip(node.results, values, strict=True):
        is_open = value.shape != old.shape and None in old.shape
        needs_own_tensor = is_open or (old.is_output and not value.is_stored)
        new = _copy(build, value) if needs_own_tensor and value not in unclaimed else value
        if needs_own_tensor:
            unclaimed.discard(new)
        if is_open:  # its users learn the sizes from `remove_inlined_graphs`
            new.shape = old.shape
        results.append(new)
    return results


def _copy(build: Builder, value: Value) -> Value:
    return build.reshape(value, build.constant(value.shape_signature, DType.INT32))


class FoldIf(Inlining):
    """if(constant, then, else)  =  the operators of that branch"""

    name = "fold_if"
    pattern = If(constant("condition"))

    def replace(self, build: Builder, root: ops.If, condition: Value) -> list[Value]:
        require(condition.size == 1, "the condition is not one truth value")
        index = root.then_subgraph_index if condition.data.item() else root.else_subgraph_index
        branch = self.callee(build, root, index)
        return _as_results(build, root, self.inline(build, branch, root.inputs))


class UnrollWhile(Inlining):
    """A While whose number of steps follows from constants  =  that many copies of its body"""

    name = "unroll_while"
    lowers = True
    pattern = While()

    def replace(self, build: Builder, root: ops.While) -> list[Value]:
        require(self.requested or not self.context.target.supports(root), "the target has loops")
        condition = self.callee(build, root, root.cond_subgraph_index)
        body = self.callee(build, root, root.body_subgraph_index)
        values = list(root.inputs)
        for _ in range(MAX_OPERATORS // (len(condition) + len(body) + 1)):
            goes_on = self.inline(build, condition, values)[0]
            require(goes_on.is_constant and goes_on.size == 1, "a run decides the number of steps")
            if not goes_on.data.item():
                return _as_results(build, root, values)
            values = self.inline(build, body, values)
        raise Declined(f"it would take more than {MAX_OPERATORS:,} operators")


class RemoveInlinedGraphs(Pass):
    """Removes the subgraphs that `fold_if` and `unroll_while` have left without a caller."""

    name = "remove_inlined_graphs"
    repeats = True

    def run_module(self, module: Module) -> bool:
        suspects = self.context.state(inlined_graphs)
        if not suspects:
            return False
        removed = module.remove_unused(suspects)
        suspects.clear()
        for graph in module.graphs if removed else ():
            self.context.inference.refine_shapes(reversed(graph))
        return bool(removed)


PASSES: list[type[Pass]] = [FoldIf, UnrollWhile, RemoveInlinedGraphs]
