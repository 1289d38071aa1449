"""Nodes, and the vocabulary in which operators are declared."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar, overload

from .value import Value

if TYPE_CHECKING:
    from .graph import Graph

T = TypeVar("T")

BUILTINS: dict[int, type[Node]] = {}
"""Every builtin operator, by its code."""
_WIDE = 16
"""Beyond this many operands, rewriting them all costs more than noting one replacement."""


class Operand(Generic[T]):
    """A named operand. Operands are declared in the order in which a file lists them."""

    name: str

    def __init__(self, index: int = -1, *, optional: bool = False, variadic: bool = False) -> None:
        self.index, self.optional, self.variadic = index, optional, variadic

    @overload
    def __get__(self, node: None, owner: type) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: type) -> T: ...
    def __get__(self, node: Node | None, owner: type) -> Any:
        if node is None:
            return self
        if self.variadic:
            return node.operands[self.index :]
        try:
            return node.operands[self.index]
        except IndexError:
            return None

    def __set__(self, node: Node, value: T) -> None:
        node.set_operands(self.put(value, node.operands))

    def put(self, value: Any, operands: tuple[Any, ...]) -> tuple[Any, ...]:
        """`operands`, with `value` in this one's place."""
        before = (*operands, *[None] * self.index)[: self.index]
        if self.variadic:
            return (*before, *value)
        return (*before, value, *operands[self.index + 1 :])


def operand(index: int = -1) -> Operand[Value]:
    """The next operand, or the one at `index` where a trait's order doesn't fit."""
    return Operand(index)


def optional_operand() -> Operand[Value | None]:
    """The next operand, which may be absent."""
    return Operand(optional=True)


def variadic_operand(*, optional: bool = False) -> Operand[tuple[Value, ...]]:
    """All remaining operands: at least one, unless `optional`."""
    return Operand(variadic=True, optional=optional)


class Attribute(Generic[T]):
    """A typed option of an operator.

    Args:
        default: What a new node gets. Its type is the option's type.
        slot: The field's number in the schema's table. Custom operators have none.
        absent: What a file means by leaving the field out, if that is not zero.
        wire: The `struct` code of the field or its elements, if not the usual one for the type.
        subgraph: Whether it holds the index of a subgraph, or several.
    """

    name: str

    def __init__(
        self,
        default: T,
        slot: int | None = None,
        *,
        absent: T | None = None,
        wire: str = "",
        subgraph: bool = False,
    ) -> None:
        self.default, self.slot, self.absent = default, slot, absent
        self.wire, self.subgraph = wire, subgraph

    @overload
    def __get__(self, node: None, owner: type) -> Self: ...
    @overload
    def __get__(self, node: Node, owner: type) -> T: ...
    def __get__(self, node: Node | None, owner: type) -> Any:
        return self if node is None else node.options[self.name]

    def converted(self, given: Any) -> Any:
        """`given` as the option holds it. An enumeration's member may go by name or number."""
        kind = type(self.default)
        if isinstance(given, list):
            return tuple(given)
        if isinstance(given, kind) or not issubclass(kind, Enum):
            return given
        for member in kind:
            if given == member.value or str(given).upper() == member.name.upper():
                return member
        names = ", ".join(member.name for member in kind)
        raise TypeError(f"the option {self.name} cannot be {given!r}; choose from {names}")

    def __set__(self, node: Node, value: T) -> None:
        value = self.converted(value)
        if node.options[self.name] != value:
            node.options = {**node.options, self.name: value}
            node.version = None
            if node.graph is not None:
                node.graph._touch()


class Node:
    """One use of an operator. Each subclass declares an operator, or a trait that several share.

    A builtin operator gives its `code` and the tag of its options `table` in the class line.

    Attributes:
        options: By name. Don't change the mapping: set the attribute of that name.
        intermediates: Tensors that only carry the quantization of inner steps.
        version: The operator version that the file gave; None lets the writer choose.
        is_opaque: Whether the file says more of it than we understand. No rewrite matches it.
        graph: None before it is inserted and after it is erased.
    """

    code: ClassVar[int | None] = None
    declared_operands: ClassVar[dict[str, Operand[Any]]] = {}
    declared_options: ClassVar[dict[str, Attribute[Any]]] = {}
    _table: ClassVar[int] = 0
    _defaults: ClassVar[dict[str, Any]] = {}
    _subgraph_options: ClassVar[tuple[str, ...]] = ()

    intermediates: tuple[Value, ...] = ()
    version: int | None = None
    is_opaque = False
    graph: Graph | None = None
    _extras: dict[str, Any] | None = None  # what only reader and writer care for
    _versioned_for: list[object] | None = None  # the tensors' facts that `version` was given for
    _outdated: tuple[tuple[Value | None, ...], list[tuple[Value, Value]]]
    _previous: Node
    _next: Node

    def __init_subclass__(cls, code: int | None = None, table: int | None = None) -> None:
        operands: dict[str, Operand[Any]] = {}
        options: dict[str, Attribute[Any]] = {}
        for base in reversed(cls.__bases__):
            if issubclass(base, Node):
                operands |= base.declared_operands
                options |= base.declared_options
        for name, member in vars(cls).items():
            if isinstance(member, Operand):
                if member.index < 0:
                    member.index = len(operands)
                member.name, operands[name] = name, member
            elif isinstance(member, Attribute):
                member.name, options[name] = name, member
        cls.declared_operands, cls.declared_options = operands, options
        cls._defaults = {name: option.default for name, option in options.items()}
        cls._subgraph_options = tuple(name for name, option in options.items() if option.subgraph)
        if table is not None:
            cls._table = table
        if code is not None:
            cls.code = code
            BUILTINS.setdefault(code, cls)

    def __init__(
        self, operands: Iterable[Value | None], results: Iterable[Value] = (), **options: Any
    ) -> None:
        self.operands = tuple(operands)
        self.results = tuple(results)
        self.options = dict(self._defaults) if options else self._defaults
        for name, given in options.items():
            if name not in self.options:
                raise TypeError(f"{type(self).__name__} has no option {name}")
            self.options[name] = self.declared_options[name].converted(given)

    def __str__(self) -> str:
        """How messages name it: its operator and its first result."""
        return f"{self.kind} {self.results[0].name!r}" if self.results else self.kind

    def __repr__(self) -> str:
        return f"<{self}>"

    @cached_property
    def operands(self) -> tuple[Value | None, ...]:
        """In the file's order. None stands for an optional one that is left out."""
        # They are nearly always set. This runs only to catch up with `replace_operand`.
        operands, replacements = vars(self).pop("_outdated")
        latest: dict[Value | None, Value] = {}
        for old, new in reversed(replacements):
            latest[old] = latest.get(new, new)
        return tuple(latest.get(value, value) for value in operands)

    @property
    def kind(self) -> str:
        """The operator's name."""
        return type(self).__name__

    @property
    def result(self) -> Value:
        """The first result, which for most operators is the only one."""
        return self.results[0]

    @property
    def values(self) -> list[Value]:
        """The operands that are present, then the results."""
        return [*filter(None, self.operands), *self.results]

    @property
    def result_count(self) -> int:
        """How many results a new node gets."""
        return 1

    def complete(self) -> None:
        """Fills in the options of a new node that only repeat what its operands and results say."""

    def callees(self) -> list[int]:
        """The indices of the subgraphs that it runs."""
        indices: list[int] = []
        for name in self._subgraph_options:
            held = self.options[name]
            indices += held if isinstance(held, tuple) else (held,)
        return indices

    def set_operands(self, operands: Iterable[Value | None]) -> None:
        """Replaces all operands, and keeps the values' users up to date."""
        if self.graph is None:
            self.operands = tuple(operands)
            return
        self._leave_users()
        self.operands = tuple(operands)
        self._join_users()
        self.graph._touch()

    def set_operand(self, index: int, value: Value | None) -> None:
        """Replaces the operand at that position."""
        self.set_operands((*self.operands[:index], value, *self.operands[index + 1 :]))

    def replace_operand(self, old: Value, new: Value) -> None:
        """Reads `new` wherever it read `old`. The cost doesn't grow with the number of operands."""
        if "operands" in vars(self):
            if len(self.operands) <= _WIDE or self.graph is None:
                self.set_operands([new if value is old else value for value in self.operands])
                return
            self._outdated = vars(self).pop("operands"), []
        if self.graph is not None and self in old._users:
            self._outdated[1].append((old, new))
            del old._users[self]
            new._users[self] = None
            self.graph._touch()

    def _copy(self, operands: Iterable[Value | None], results: Iterable[Value]) -> Self:
        """A twin that is in no graph, and differs only in its operands and results."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), operands=tuple(operands), results=tuple(results), graph=None)
        return twin

    def _join_users(self) -> None:
        for value in self.operands:
            if value is not None:
                value._users[self] = None

    def _leave_users(self) -> None:
        for value in self.operands:
            if value is not None:
                value._users.pop(self, None)


class Return(Node):
    """Reads a graph's outputs, so that being an output counts as a use like any other."""


class Effectful(Node):
    """Trait: does more than compute its results. It is never dropped, merged or reordered."""
