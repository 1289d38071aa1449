"""Patterns over the graph, written as the expressions that they match.

Every operator and trait of `circle_core.ops` can be imported from here as a pattern:

    x = var("x")
    Add(Relu(x), Mul(x, constant("alpha")))
    Mean(x, constant(), keep_dims=True).named("mean") | x

Operands commute where the operator does, and those left out at the end match anything. A name
that occurs twice must match the same thing both times, and so must an operator's pattern; name a
choice to get the same. A keyword fixes an option: to a value, to one of a set, or to `ANY`, which
lifts the rule against activations and shuffled weights. Within `each` and `siblings`, a name
binds a list.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from . import ops
from ._errors import PluginError
from ._ir.node import Node
from ._ir.types import DType
from ._ir.value import Value

__all__ = [
    "ANY",
    "Pattern",
    "absent",
    "constant",
    "each",
    "maybe",
    "op",
    "scalar",
    "siblings",
    "var",
    "weights",
]

_Bindings = dict[Any, Any]
"""Values and nodes by the names that bind them, and nodes by the patterns that matched them.
For an `each`, it has a list of the bindings of its operands."""
_Source = type[Node] | str | None
"""All that the driver's index knows of an operand: its producer's operator, or what it is instead."""


class _Anything:
    def __contains__(self, held: object) -> bool:
        return True


ANY = _Anything()


def _source(value: Value | None) -> _Source:
    if value is None:
        return None
    if value.producer:
        return type(value.producer)
    return "stored" if value._storage else "free"


class Pattern:
    """Matches a value. `a | b` matches either, and prefers `a`."""

    _name = ""
    _conditions: tuple[Callable[[Any], object], ...] = ()

    def __or__(self, other: Pattern) -> Pattern:
        return _Either(*self._alternatives(), *other._alternatives())

    def named(self, name: str) -> Self:
        """Binds what it matches: an operator's node, or else the value."""
        twin = self._copy()
        twin._name = name
        return twin

    def where(self, condition: Callable[[Any], object]) -> Self:
        """Adds a condition on what it matches: an operator's node, or else the value."""
        twin = self._copy()
        twin._conditions = (*self._conditions, condition)
        return twin

    def _copy(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _admits(self, source: _Source) -> bool:
        """False if it can match no operand of that source."""
        raise NotImplementedError

    def _matches(self, value: Any, bound: _Bindings) -> Sequence[_Bindings]:
        """Each way to extend `bound` so that `value` matches."""
        raise NotImplementedError

    def _alternatives(self) -> Sequence[Pattern]:
        return (self,)

    def _parts(self) -> Iterable[Pattern]:
        return ()

    def _roots(self) -> list[_Op]:
        raise TypeError("the pattern of a rewrite must be an operator, or a choice of operators")

    def _names(self) -> set[str]:
        seen, pending = {self}, [self]
        while pending:
            fresh = set(pending.pop()._parts()) - seen
            seen |= fresh
            pending += fresh
        return {part._name for part in seen}

    def _bind(self, matched: Any, bound: _Bindings) -> Sequence[_Bindings]:
        if self._name:
            earlier = bound.get(self._name, matched)
            if earlier is not matched and not _are_all(earlier, matched):
                return ()
            bound = {**bound, self._name: matched}
        for condition in self._conditions:
            if not condition(matched):
                return ()
        return (bound,)


def _are_all(earlier: object, matched: object) -> bool:
    """Whether an `each` has bound a name to the same thing for all of its operands."""
    return isinstance(earlier, list) and all(item is matched for item in earlier)


def _matched_nodes(bound: _Bindings) -> Iterator[tuple[_Op, Node]]:
    """The nodes of a match, each with its pattern."""
    for key, held in bound.items():
        if isinstance(key, _Op):
            yield key, held
        elif isinstance(key, _Each):
            for way in held:
                yield from _matched_nodes(way)


class _Var(Pattern):
    def _admits(self, source: _Source) -> bool:
        return source is not None

    def _matches(self, value: Value | None, bound: _Bindings) -> Sequence[_Bindings]:
        return () if value is None else self._bind(value, bound)


class _Constant(Pattern):
    def _admits(self, source: _Source) -> bool:
        return source == "stored"

    def _matches(self, value: Value | None, bound: _Bindings) -> Sequence[_Bindings]:
        return self._bind(value, bound) if value is not None and value.is_constant else ()


class _Absent(Pattern):
    def _admits(self, source: _Source) -> bool:
        return source is None

    def _matches(self, value: Value | None, bound: _Bindings) -> Sequence[_Bindings]:
        return (bound,) if value is None else ()


class _Either(Pattern):
    def __init__(self, *choices: Pattern) -> None:
        self._choices = choices

    def _admits(self, source: _Source) -> bool:
        return any(choice._admits(source) for choice in self._choices)

    def _matches(self, value: Value | None, bound: _Bindings) -> Sequence[_Bindings]:
        found: list[_Bindings] = []
        for choice in self._choices:
            for way in choice._matches(value, bound):
                found += self._bind(value, way)
        return found

    def _alternatives(self) -> Sequence[Pattern]:
        return (self,) if self._name or self._conditions else self._choices

    def _parts(self) -> Iterable[Pattern]:
        return self._choices

    def _roots(self) -> list[_Op]:
        if self._name or self._conditions:
            raise TypeError("at the root, put `named` and `where` on each choice")
        return [root for choice in self._choices for root in choice._roots()]


class _Each:
    def __init__(self, pattern: Pattern) -> None:
        self.pattern = pattern
        self.names = pattern._names() - {""}

    def matches(self, values: Sequence[Value | None], bound: _Bindings) -> Sequence[_Bindings]:
        """Each value matches on its own, in the first way that it can."""
        common = {name: bound[name] for name in self.names if name in bound}
        ways = []
        for value in values:
            if not (found := self.pattern._matches(value, common)):
                return ()
            ways.append(found[0])
        lists = {name: [way.get(name) for way in ways] for name in self.names - common.keys()}
        return ({**bound, **lists, self: [*bound.get(self, ()), *ways]},)


class _Siblings(Pattern):
    def __init__(self, pattern: Pattern, sharing: str) -> None:
        if not sharing or sharing not in pattern._names():
            raise TypeError(f"the siblings share {sharing!r}, which their pattern doesn't bind")
        self._pattern, self._sharing = pattern, sharing

    def _admits(self, source: _Source) -> bool:
        raise PluginError("`siblings` must be the whole pattern of a rewrite")

    def _parts(self) -> Iterable[Pattern]:
        return (self._pattern,)

    def _roots(self) -> list[_Op]:
        if self._name or self._conditions:
            raise TypeError("put `named` and `where` on the pattern inside `siblings`")
        return self._pattern._roots()


class _Op(Pattern):
    _is_shared = False

    def __init__(
        self, kinds: tuple[type[Node], ...], operands: Sequence[Any], options: dict[str, Any]
    ) -> None:
        self._kinds = kinds
        self._rest = operands[-1] if operands and isinstance(operands[-1], _Each) else None
        self._operands: Sequence[Pattern] = operands[:-1] if self._rest else operands
        self._options = {
            name: wanted if wanted is ANY else _accepted(kinds, name, wanted)
            for name, wanted in options.items()
        }

    def shared(self) -> Self:
        """Matches even if others read the result. The operator then stays, for them."""
        twin = self._copy()
        twin._is_shared = True
        return twin

    def _admits(self, source: _Source) -> bool:
        return isinstance(source, type) and issubclass(source, self._kinds)

    def _admits_root(self, kind: type[Node], sources: tuple[_Source, ...]) -> bool:
        return issubclass(kind, self._kinds) and any(
            map(self._admits_operands, self._orders(kind, sources))
        )

    def _admits_operands(self, sources: tuple[_Source, ...]) -> bool:
        for place, pattern in enumerate(self._operands):
            if not pattern._admits(sources[place] if place < len(sources) else None):
                return False
        rest = sources[len(self._operands) :]
        return not self._rest or all(map(self._rest.pattern._admits, rest))

    def _matches(self, value: Value | None, bound: _Bindings) -> Sequence[_Bindings]:
        if value is None or not isinstance(value.producer, self._kinds):
            return ()
        return self._matches_node(value.producer, bound)

    def _matches_node(self, node: Node, bound: _Bindings) -> Sequence[_Bindings]:
        if self in bound:
            return (bound,) if bound[self] is node else ()
        for name, wanted in self._options.items():
            if node.options.get(name) not in wanted:
                return ()
        found: list[_Bindings] = []
        for order in self._orders(type(node), node.operands):
            for way in self._matches_operands(order, bound):
                found += self._bind(node, {**way, self: node})
        return found

    def _matches_operands(
        self, operands: tuple[Value | None, ...], bound: _Bindings
    ) -> Sequence[_Bindings]:
        """Operands that a node leaves out at the end are absent."""
        ways = [bound]
        for place, pattern in enumerate(self._operands):
            value = operands[place] if place < len(operands) else None
            shorter, ways = ways, []
            for way in shorter:
                ways += pattern._matches(value, way)
            if not ways:
                return ()
        if self._rest:
            rest = operands[len(self._operands) :]
            return [longer for way in ways for longer in self._rest.matches(rest, way)]
        return ways

    def _orders(self, kind: type[Node], operands: tuple[Any, ...]) -> Sequence[tuple[Any, ...]]:
        if self._operands and issubclass(kind, ops.Commutative) and operands[0] is not operands[1]:
            return operands, operands[::-1]
        return (operands,)

    def _parts(self) -> Iterable[Pattern]:
        return [*self._operands, self._rest.pattern] if self._rest else self._operands

    def _roots(self) -> list[_Op]:
        return [self]


def _accepted(kinds: tuple[type[Node], ...], name: str, wanted: Any) -> list[Any]:
    """What an option may hold. A file rounds a float to single precision."""
    option = next(kind.declared_options[name] for kind in kinds if name in kind.declared_options)
    choices = list(map(option.converted, wanted if isinstance(wanted, Set) else [wanted]))
    return choices + [float(np.float32(each)) for each in choices if isinstance(each, float)]


def op(*kinds: type[Node]) -> Callable[..., _Op]:
    """The pattern of any of these operators or traits: `op(Conv2D, MyConv)(x, constant("w"))`."""

    def pattern(*operands: Pattern | _Each, **options: Any) -> _Op:
        for name in options:
            if options[name] is not ANY and not any(
                name in kind.declared_options for kind in kinds
            ):
                raise TypeError(f"{kinds[0].__name__} has no option {name}")
        return _Op(kinds, operands, options)

    return pattern


def var(name: str = "") -> Pattern:
    """Any value."""
    return _Var().named(name)


def constant(name: str = "") -> Pattern:
    """A plain constant: not sparse, and of a type that numpy has."""
    return _Constant().named(name)


def weights(name: str = "") -> Pattern:
    """A float32 constant: the only kind that may be scaled or summed."""
    return constant(name).where(lambda value: value.dtype is DType.FLOAT32)


def scalar(number: float | None = None, name: str = "", *, tolerance: float = 0) -> Pattern:
    """A constant of one element, and any rank; if given, `number` within a relative tolerance."""

    def fits(value: Value) -> bool:
        if (
            value.size != 1
            or value.is_quantized
            or not (value.dtype.is_float or value.dtype.is_integer)
        ):
            return False
        if number is None:
            return True
        wanted = float(value.dtype.numpy.type(number)) if value.dtype.is_float else number
        return math.isclose(value.data.item(), wanted, rel_tol=tolerance)

    return constant(name).where(fits)


def absent() -> Pattern:
    """An optional operand that is left out."""
    return _Absent()


def maybe(pattern: Pattern) -> Pattern:
    """An optional operand: absent, or else a match. A computed bias is never taken for absent."""
    return pattern | absent()


def each(pattern: Pattern) -> _Each:
    """As an operator's last argument: all remaining operands must match.

    A name binds a list with an item for each operand. One that also occurs outside of the `each`
    stands for one thing throughout.
    """
    return _Each(pattern)


def siblings(pattern: Pattern, *, sharing: str) -> Pattern:
    """All the operators that match with one operand in common, if there are at least two.

    Every name but `sharing` binds a list with an item for each of them, in the order in which they
    run. `replace` gets the operators themselves as `roots`. It returns a value for each, or a
    mapping from those results that it replaces to what stands for them.
    """
    return _Siblings(pattern, sharing)


if TYPE_CHECKING:
    from ._operator_patterns import *  # noqa: F403
else:

    def __getattr__(name: str) -> Callable[..., _Op]:
        kind = getattr(ops, name, None)
        if not (isinstance(kind, type) and issubclass(kind, Node)):
            raise AttributeError(f"there is no operator {name!r}")
        return op(kind)
