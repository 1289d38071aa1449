"""Dispatch on a node's operator: as a table of rules, and as a visitor."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeVar

from .node import Node

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class OpTable(dict[type[Node], T]):
    """Entries by operator or by trait. A node gets the most specific entry that applies."""

    def register(self, *operators: type[Node]) -> Callable[[F], F]:
        """A decorator that enters a function for each of `operators`."""

        def enter(function: Any) -> Any:
            self.update(dict.fromkeys(operators, function))
            return function

        return enter

    def find(self, node: Node) -> T | None:
        """The entry for the node's operator, or else for its nearest trait."""
        for kind in type(node).__mro__:
            if kind in self:
                return self[kind]
        return None


def visits(*operators: type[Node]) -> Callable[[F], F]:
    """Marks the method of a `NodeVisitor` that handles these operators or traits."""

    def mark(method: Any) -> Any:
        method._visits = operators
        return method

    return mark


class NodeVisitor(Generic[T]):
    """Has a method for each group of operators that is special, and a default for the rest."""

    __slots__ = ()
    _methods: ClassVar[OpTable[str]] = OpTable()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._methods = OpTable(
            (operator, name)
            for base in reversed(cls.__mro__)
            for name, method in vars(base).items()
            for operator in getattr(method, "_visits", ())
        )

    def visit(self, node: Node) -> T:
        """Calls the method for the node's operator or its nearest trait, or else `default`."""
        method: Callable[[Node], T] = getattr(self, self._methods.find(node) or "default")
        return method(node)

    def default(self, node: Node) -> T:
        """Handles the nodes that no method visits."""
        raise NotImplementedError(f"{type(self).__name__} has no method for {node.kind}")
