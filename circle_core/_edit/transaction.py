"""Edits that take effect together or not at all, and the rules that all of them keep."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypeVar

from .. import ops
from .._errors import ModelError, NotStatic
from .._ir.graph import Graph
from .._ir.inference import Inference
from .._ir.node import Node
from .._ir.value import Value
from .builder import Builder
from .outlining import Region

if TYPE_CHECKING:
    from .._passes.targets import Target

N = TypeVar("N", bound=Node)


class Declined(Exception):
    """A pass leaves this match alone. The message says why."""


def require(condition: object, reason: str) -> None:
    """Declines the match unless `condition` holds. `--explain` shows `reason`."""
    if not condition:
        raise Declined(reason)


def require_plain(
    node: Node, *, quantized: bool = False, shuffled: bool = False, effects: bool = False
) -> None:
    """Declines unless the node computes just what its operator says. The keywords allow more."""
    if node.is_opaque:
        raise Declined(f"{node} has options that we don't know")
    if not effects and node.graph and node.graph.has_effects(node):
        raise Declined(f"{node} has side effects")
    for value in node.values:
        if not value.has_rank:
            raise Declined(f"the rank of {value.name!r} is unknown")
        if value.qparam and value.is_quantized and not quantized:
            raise Declined(f"{value.name!r} is quantized")
    if not shuffled and node.options.get("weights_format") not in (None, ops.WeightsFormat.DEFAULT):
        raise Declined(f"{node} has shuffled weights")


class Transaction:
    """A `with` block whose edits are undone if it declines, or if a target cannot run them.

    `Pass.transaction` makes one. Afterwards it is true if it took effect.

    Attributes:
        build: Adds nodes ahead of the first one that the transaction is about, or of `build.before`.
        erased: The nodes that it has left without a use, and removed.
    """

    def __init__(
        self,
        nodes: Sequence[Node],
        inference: Inference,
        targets: Sequence[Target],
        on_decline: Callable[[Node, Exception], None],
        delegate: Target | None = None,
    ) -> None:
        graph = nodes[0].graph
        assert graph is not None
        self.build = Builder(graph, inference, before=nodes[0])
        self.erased: list[Node] = []
        self._nodes, self._targets, self._on_decline = nodes, targets, on_decline
        self._delegate, self._last_edit = delegate, graph._edited
        self._replacements: dict[Value, Value] = {}
        self._updated: dict[Node, Node] = {}  # with a twin of each as it was
        self._postponed: dict[Node, Node] = {}  # with the node before which each will run
        self._added_graphs: list[Graph] = []
        self._has_committed = False
        self._is_pinned = any(any(map(each.pins, nodes)) for each in targets if each.pins)

    def __bool__(self) -> bool:
        return self._has_committed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        reason = error or self._objection()
        if reason is None:
            self._commit()
        elif isinstance(reason, Declined | NotStatic | ModelError):
            self._roll_back()
            self._on_decline(self._nodes[0], reason)
            return True
        return False

    def update(self, node: Node, changes: Mapping[str, Any]) -> None:
        """Gives an existing node other operands or options, by name."""
        self._updated.setdefault(node, node._copy(node.operands, node.results))
        for name, held in changes.items():
            setattr(node, name, held)

    def replace(self, old: Value, new: Value) -> None:
        """Lets `new` stand for `old`, with its name and quantization. Declines if it cannot."""
        is_new = new.is_stored or new.producer in self.build.created
        if new.is_stored:
            new = new.copy()
        elif is_new and not new.has_rank:  # no rule could tell, so the file's word stands
            new.shape, new.has_rank = old.shape, True
        if new is old:
            raise Declined("the replacement is the result itself")
        if new.type != old.type:
            raise Declined(f"the result would be {new.type}, not {old.type}")
        if is_new and not (new.is_stored and new.is_quantized):
            new.qparam = old.qparam
        elif new.grid != old.grid:
            raise Declined("the quantization would change")
        if new.is_variable:
            raise Declined(f"{new.name!r} is state, and may change before it is read")
        if not self.build.graph.can_substitute(old, new):
            raise Declined(f"the output {old.name!r} needs a tensor of its own")
        self._replacements[old] = new

    def outline(self, region: Region, operator: type[N], /, **options: Any) -> N:
        """Lets one new operator stand for a region, with its inputs and outputs.

        If the operator calls a subgraph, as a composite does, the region becomes that subgraph.
        Declines if the region has side effects, or needs a result that depends on one of its own.
        """
        graph, dependents = self.build.graph, region._dependents()
        nodes, inputs, outputs = region.nodes, region.inputs, region.outputs
        require(not any(map(graph.has_effects, nodes)), "the region has side effects")
        require(outputs, "nothing reads the region's results")
        sources = {value.producer for value in inputs}
        require(sources.isdisjoint(dependents), "another operator must run within the region")
        if graph.module and len(operator._subgraph_options) == 1:
            body = region.extract()
            body.name = f"{graph.name}_region_{len(graph.module.graphs)}"
            options[operator._subgraph_options[0]] = graph.module.add(body)
            self._added_graphs.append(body)
        self.build.before = nodes[-1]
        node = operator(inputs, [output.copy() for output in outputs], **options)
        self.build._finish(node, "", infer_shapes=False)
        self._postponed |= dict.fromkeys(dependents, nodes[-1])
        for old, new in zip(outputs, node.results, strict=True):
            self.replace(old, new)
        return node

    def _objection(self) -> Declined | None:
        if self._is_pinned:
            return Declined("an operator works around a fault of the target")
        for node in (*self.build.created, *self._updated):
            if not all(result.has_rank for result in node.results):
                return Declined(f"the shape of the new {node.kind} is unknown")
            for target in self._targets:
                if (obstacle := target.obstacle(node)) and not self._is_no_worse(node, target):
                    return Declined(
                        f"the target {target.name} lacks such a {node.kind}: {obstacle}"
                    )
            # Or a lowering would put it back on the delegate, and the two would never settle.
            if (delegate := self._delegate) and (obstacle := delegate.obstacle(node)):
                sources = self._sources(node)
                if any(map(delegate.supports, sources)):
                    return Declined(f"{delegate.name} lacks such a {node.kind}: {obstacle}")
        return None

    def _is_no_worse(self, node: Node, target: Target) -> bool:
        """Whether the target could not run what the node comes from either."""
        return not all(map(target.supports, self._sources(node)))

    def _sources(self, node: Node) -> list[Node]:
        """The operators of its own kind that a new or changed node comes from."""
        nodes = [self._updated[node]] if node in self._updated else self._nodes
        return [old for old in nodes if type(old) is type(node)]

    def _commit(self) -> None:
        graph = self.build.graph
        for postponed, place in self._postponed.items():
            graph._move(postponed, before=place)
        informed = list(self._updated)
        for old, new in self._replacements.items():
            informed += old.users if new.is_constant and not old.is_constant else ()
            graph.substitute(old, new)
        suspects = [*self._nodes, *self.build.created]
        for node in reversed(dict.fromkeys(old.producer for old in self._replacements)):
            # One with side effects goes too, since the pass has vouched for its replacement.
            if node and self._replacements.keys() >= set(node.results):
                graph.erase(node)
                self.erased.append(node)
                suspects += [value.producer for value in node.operands if value and value.producer]
        self.erased += graph.remove_dead_nodes(suspects)
        self.build._inference.refine_shapes(informed)
        self._has_committed = True

    def _roll_back(self) -> None:
        for node, twin in self._updated.items():
            node.set_operands(twin.operands)
            node.options, node.version = twin.options, twin.version
        for node in reversed(self.build.created):
            self.build.graph.erase(node)
        for body in self._added_graphs:
            if body.module:
                body.module.graphs.remove(body)
        self.build.graph._edited = self._last_edit
