"""Rewrites of several operators that read one value, and so have no common root."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._edit.transaction import Declined, Transaction, require
from .._errors import NotStatic
from .._ir.graph import Graph
from .._ir.node import Node
from .._ir.value import Value
from ..patterns import _Bindings, _matched_nodes, _Siblings
from . import safety
from .rewrite import Rewrite


class SiblingGroup:
    """The users of one value that match a pattern. One that breaks a safety rule is left out.

    Attributes:
        matches: The bindings of each sibling.
    """

    def __init__(self, rewrite: Rewrite, pattern: _Siblings, shared: Value, graph: Graph) -> None:
        self.rewrite, self.pattern, self.shared, self.graph = rewrite, pattern, shared, graph
        users = (user for user in shared.users if user.graph is graph)  # a constant has others too
        self.matches = {user: bound for user in users if (bound := self._match(user))}

    def _match(self, node: Node) -> _Bindings | None:
        for root in self.pattern._roots():
            if not isinstance(node, root._kinds):
                continue
            try:
                for bound in root._matches_node(node, {self.pattern._sharing: self.shared}):
                    safety.check_match(self.rewrite, list(_matched_nodes(bound)), node)
                    safety.check_activation(root, node)
                    return bound
            except (Declined, NotStatic) as reason:
                self.rewrite.context._note_decline(self.rewrite, node, reason)
        return None

    def replace(self, parameters: Sequence[str]) -> Transaction:
        """Lets the rewrite build ahead of the first sibling, where all their users can see it."""
        span = self.graph.span(self.matches)
        roots = [node for node in span if node in self.matches]
        matched = [node for root in roots for _, node in _matched_nodes(self.matches[root])]
        arguments = {name: self._argument(name, roots) for name in parameters}
        with self.rewrite.transaction(*roots, *matched) as edit:
            replacements = _by_result(self.rewrite.replace(edit.build, **arguments), roots)
            read = (value for node in edit.build.created for value in filter(None, node.operands))
            sources = {value.producer for value in (*read, *replacements.values())}
            require(sources.isdisjoint(span), "an operand is computed after the first sibling")
            safety.check_delegate(self.rewrite, matched, edit)
            for old, new in replacements.items():
                edit.replace(old, new)
        return edit

    def _argument(self, name: str, roots: list[Node]) -> Any:
        if name == self.pattern._sharing:
            return self.shared
        return roots if name == "roots" else [self.matches[root].get(name) for root in roots]


def _by_result(built: Any, roots: list[Node]) -> Mapping[Value, Value]:
    require(built, "the rewrite passed it over")
    if isinstance(built, Mapping):
        return built
    return dict(zip((result for root in roots for result in root.results), built, strict=True))
