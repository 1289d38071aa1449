"""The worklist that applies rewrites, so that a change costs its neighbourhood, not the graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from .._edit.builder import Builder
from .._edit.transaction import Declined, Transaction
from .._errors import NotStatic, PluginError
from .._ir.graph import Graph
from .._ir.node import Node, Return
from .._ir.value import Value
from ..patterns import _matched_nodes, _Op, _Siblings, _source
from . import safety
from .rewrite import Rewrite
from .siblings import SiblingGroup
from .targets import Target

if TYPE_CHECKING:
    from .context import Context

_SPARE_GENERATIONS = 1000
"""A change may travel the whole graph, a generation for each node. Far beyond that, it is circling."""
_LATEST_CHANGES = 20
"""Passes that undo each other take turns, so all of them are among so many."""
_MAX_IDLE_ROUNDS = 100
"""Passes may take turns for as long as they make progress, and this many rounds without any."""


class _Rule(NamedTuple):
    rewrite: Rewrite
    root: _Op
    parameters: tuple[str, ...]
    waits: bool
    """Whether it is a lowering that acts only where the target needs it."""


def _needs_lowering(target: Target, node: Node) -> bool:
    delegate = target._fast_forms
    return not target.supports(node) or bool(delegate and delegate.obstacle(node))


def _rules(rewrite: Rewrite) -> list[_Rule]:
    parameters = rewrite._parameters()
    given = "roots" if isinstance(rewrite.pattern, _Siblings) else "root"
    if unbound := set(parameters) - rewrite.pattern._names() - {given}:
        raise PluginError(
            f"{rewrite.name}: `replace` takes {min(unbound)!r}, which its pattern doesn't bind"
        )
    roots = rewrite.pattern._roots()
    if waits := rewrite.lowers and not rewrite.requested:
        roots = [root.where(partial(_needs_lowering, rewrite.context.target)) for root in roots]
    return [_Rule(rewrite, root, parameters, waits) for root in roots]


def _rounds(graphs: Sequence[Graph]) -> Iterator[None]:
    """Goes on while rounds make progress: a new order of operators, with no more than ever before."""
    seen: set[int] = set()
    fewest, idle = math.inf, 0
    while idle < _MAX_IDLE_ROUNDS:
        yield
        outline = tuple(type(node) for graph in graphs for node in graph.nodes)
        idle += len(outline) > fewest or hash(outline) in seen
        fewest = min(fewest, len(outline))
        seen.add(hash(outline))


class Driver:
    """Applies rewrites until none matches. Of several that match a node, the first wins."""

    def __init__(self, rewrites: Sequence[Rewrite], context: Context) -> None:
        self.context = context
        self.rules: list[_Rule] = []
        for rewrite in rewrites:
            with context._blaming(rewrite):
                self.rules += _rules(rewrite)
        self.active = self.rules
        self.repeats = all(rewrite.repeats for rewrite in rewrites)
        self.candidates: dict[tuple[Any, ...], list[_Rule]] = {}
        # A new node is one generation younger than the one it replaces. Only rules that undo each
        # other can breed more generations than the graph has nodes.
        self.generations: dict[Node, int] = {}
        self.last_generation = 0
        # Any one of a group of siblings finds all others, so a sweep tries each group once.
        self.tried_groups: set[tuple[Rewrite, Value]] = set()

    def run(self, graphs: Sequence[Graph], others: Sequence[Callable[[], bool]] = ()) -> bool:
        """Sweeps and `others` take turns, until each has had one since the last change.

        A deep pattern may reach further than a change's neighbourhood, so one sweep is not enough.
        Lowerings wait until the rest is quiet, or they would take apart what a fusion looks for.
        """
        if not self.repeats:
            return sum(map(self.sweep, graphs)) > 0
        waiting = tuple(kind for rule in self.rules if rule.waits for kind in rule.root._kinds)
        self.select([rule for rule in self.rules if not rule.waits])
        changed = self.settle(graphs, others)
        nodes = (node for graph in graphs for node in graph.nodes if isinstance(node, waiting))
        if waiting and any(_needs_lowering(self.context.target, node) for node in nodes):
            self.select(self.rules)
            changed |= self.settle(graphs, others)
        return changed

    def select(self, rules: list[_Rule]) -> None:
        self.active = rules
        self.candidates.clear()

    def settle(self, graphs: Sequence[Graph], others: Sequence[Callable[[], bool]]) -> bool:
        turns = [lambda: sum(map(self.sweep, graphs)) > 0, *others]
        quiet = taken = 0
        for _ in _rounds(graphs):
            for turn in turns:
                quiet, taken = 0 if turn() else quiet + 1, taken + 1
                if quiet == len(turns):
                    return taken > quiet
        raise self.endless()

    def sweep(self, graph: Graph) -> bool:
        """Visits producers before their users, and after each change its neighbourhood."""
        self.generations.clear()
        self.tried_groups.clear()
        self.last_generation = len(graph) + _SPARE_GENERATIONS
        pending = dict.fromkeys(reversed(graph.nodes))
        changed = False
        while pending:
            node, _ = pending.popitem()
            if node.graph is graph and (neighbours := self.visit(node)) is not None:
                changed = True
                if self.repeats:
                    pending.update(dict.fromkeys(reversed(neighbours)))
        return changed

    def visit(self, node: Node) -> list[Node] | None:
        """Applies the first rewrite that will, and returns the nodes to look at again."""
        key = type(node), *map(_source, node.operands)
        rules = self.candidates.get(key)
        if rules is None:
            rooted = [rule for rule in self.active if isinstance(node, rule.root._kinds)]
            rules = [rule for rule in rooted if rule.root._admits_root(type(node), key[1:])]
            self.candidates[key] = rules
        for rule in rules:
            start = perf_counter()
            try:
                neighbours = self.attempt(rule, node)
            except Exception as error:
                raise self.context._blame(rule.rewrite, error, node)  # noqa: B904
            finally:
                self.context.report.seconds[rule.rewrite.name] += perf_counter() - start
            if neighbours is not None:
                self.context._count_change(rule.rewrite)
                return neighbours
        return None

    def attempt(self, rule: _Rule, root: Node) -> list[Node] | None:
        try:
            ways = rule.root._matches_node(root, {})
        except NotStatic:
            return None
        if ways and isinstance(pattern := rule.rewrite.pattern, _Siblings):
            return self.attempt_siblings(rule, pattern, root, ways[0].get(pattern._sharing))
        for bound in ways:
            matched = list(_matched_nodes(bound))
            nodes = [node for _, node in matched]
            users = [user for result in root.results for user in result._users]
            with rule.rewrite.transaction(root, *nodes) as edit:
                safety.check_match(rule.rewrite, matched, root)
                replacements = self.build_replacements(rule, {**bound, "root": root}, edit.build)
                if rule.rewrite.lowers:
                    safety.check_lowering(rule.rewrite, root, edit)
                else:
                    safety.check_delegate(rule.rewrite, nodes, edit)
                for old, new in zip(root.results, replacements, strict=True):
                    edit.replace(old, new)
            if edit:
                return self.neighbours(root, edit, users)
        return None

    def attempt_siblings(
        self, rule: _Rule, pattern: _Siblings, root: Node, shared: Value | None
    ) -> list[Node] | None:
        if shared is None or root.graph is None or (rule.rewrite, shared) in self.tried_groups:
            return None
        self.tried_groups.add((rule.rewrite, shared))
        group = SiblingGroup(rule.rewrite, pattern, shared, root.graph)
        if len(group.matches) < 2:
            return None
        users = [user for node in group.matches for value in node.results for user in value.users]
        if not (edit := group.replace(rule.parameters)):
            return None
        self.age(root, edit.build.created)
        return [node for node in (*edit.build.created, *users) if not isinstance(node, Return)]

    def build_replacements(
        self, rule: _Rule, bound: dict[Any, Any], build: Builder
    ) -> Sequence[Value]:
        built = rule.rewrite.replace(build, **{name: bound.get(name) for name in rule.parameters})
        if built is None:
            raise Declined("the rewrite passed it over")
        if isinstance(built, Mapping):
            return [built[result] for result in bound["root"].results]
        if isinstance(built, Value):
            return [safety.keep_activation(built, rule.root, bound["root"], build)]
        return built

    def neighbours(self, root: Node, edit: Transaction, users: list[Node]) -> list[Node]:
        """The nodes that a change may have given a match."""
        graph, created = edit.build.graph, edit.build.created
        if root.graph is graph:  # it has no results to replace, only side effects
            graph.erase(root)
        for node in edit.erased[1:]:
            for result in node.results:
                graph._absorb(result, edit._replacements[root.result])
        # A value that has lost a user may now be free to fuse with the one that is left.
        operands = [value for node in edit.erased for value in node.operands if value]
        last_users = [user for value in operands if len(value._users) == 1 for user in value._users]
        self.age(root, created)
        return [node for node in (*created, *last_users, *users) if node is not graph._exit]

    def age(self, root: Node, created: list[Node]) -> None:
        generation = self.generations.pop(root, 0) + 1
        if generation > self.last_generation:
            raise self.endless()
        self.generations.update(dict.fromkeys(created, generation))

    def endless(self) -> PluginError:
        culprits = ", ".join(sorted(set(self.context.report.changes[-_LATEST_CHANGES:])))
        return PluginError(f"the model never settles; these passes undo each other: {culprits}")
