"""Equal operators, and equal constants, become one."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import cache, cached_property
from typing import Generic, TypeVar

from circle_core import Array, Graph, Node, Pass, Value, ops

T = TypeVar("T")

_SAMPLE = 64
"""Constants that differ mostly do so within their first elements, which spares reading them whole."""


class Originals(Generic[T]):
    """Finds the first item that has all keys in common with a given one.

    Keys go from cheap to dear, and each is computed only for items that the earlier ones confuse.
    """

    def __init__(self, key: Callable[[T], Hashable], *finer_keys: Callable[[T], Hashable]) -> None:
        self.key, self.finer_keys = key, finer_keys
        self.firsts: dict[Hashable, T] = {}
        self.confused: dict[Hashable, Originals[T]] = {}

    def of(self, item: T) -> T:
        key = self.key(item)
        first = self.firsts.setdefault(key, item)
        if first is item or not self.finer_keys:
            return first
        if key not in self.confused:
            self.confused[key] = Originals(*self.finer_keys)
            self.confused[key].of(first)
        return self.confused[key].of(item)


def is_plain(value: Value) -> bool:
    """Whether it is a constant whose bytes say all. Any other equals only itself."""
    return value.is_constant and value.dtype.bits > 0 and not value.is_variable


def description(value: Value) -> Hashable:
    return value.dtype, value.shape, value.has_rank, value.qparam


def _sample(data: Array) -> bytes:
    return data.ravel()[:_SAMPLE].tobytes()


def _digest(data: Array) -> bytes:
    if data.size <= _SAMPLE:
        return b""
    from hashlib import sha256

    return sha256(data.ravel().data).digest()


def equal_constants() -> Originals[Value]:
    """Compares bytes, so -0.0 is not 0.0."""
    return Originals(
        description, lambda value: value.scan(_sample), lambda value: value.scan(_digest)
    )


class CommonSubexpressionElimination(Pass):
    """Of operators that compute the same from the same operands, only the first stays."""

    name = "common_subexpression_elimination"
    repeats = True

    def run(self, graph: Graph) -> bool:
        originals = Originals(_sources, _outline, self.constants_of)
        changed = False
        for node in graph:
            original = originals.of(node)
            if original is node or not (_is_pure(graph, node) and _is_pure(graph, original)):
                continue
            pairs = list(zip(node.results, original.results, strict=True))
            if all(graph.can_substitute(old, new) for old, new in pairs):
                for old, new in pairs:
                    graph.substitute(old, new)
                graph.erase(node)
                changed = True
        return changed

    def constants_of(self, node: Node) -> Hashable:
        return tuple(map(self.original_constant, filter(_is_at_hand, node.values)))

    @cached_property
    def original_constant(self) -> Callable[[Value], Value]:
        """Kept from round to round, so that no constant is read twice."""
        return cache(equal_constants().of)


def _is_at_hand(value: Value) -> bool:
    """False also for rewritten weights, which would be computed in full just to be compared."""
    return is_plain(value) and not value.is_deferred


def _is_pure(graph: Graph, node: Node) -> bool:
    """Whether operands and options alone decide its results, and it does nothing else."""
    # A custom operator may have more options in the file than its declaration shows.
    says_more = node.intermediates or isinstance(node, ops.DeclaredCustom)
    return not (says_more or graph.has_effects(node))


def _sources(node: Node) -> Hashable:
    return frozenset(
        [node.kind, *(value for value in node.operands if value and not value.is_constant)]
    )


def _outline(node: Node) -> Hashable:
    """All that decides a node's results, but for the elements of its constants."""
    operands = [
        description(value) if value and _is_at_hand(value) else value for value in node.operands
    ]
    commutes = isinstance(node, ops.Commutative) and not node.result.is_quantized
    return (
        node.kind,
        frozenset(operands) if commutes else tuple(operands),
        tuple(node.options.values()),
        tuple(map(description, node.results)),
    )


class RemoveDuplicateConst(Pass):
    """Constants of the same type, shape, quantization and bytes become one tensor.

    They share one buffer in the file in any case.
    """

    name = "remove_duplicate_const"
    default = False
    repeats = True

    def run(self, graph: Graph) -> bool:
        originals = equal_constants()
        interface = {*graph.inputs, *graph.outputs}
        changed = False
        for value in graph.values():
            if is_plain(value) and value.users and value not in interface:
                original = originals.of(value)
                if original is not value:
                    graph.replace_uses(value, original)
                    changed = True
        return changed


PASSES: list[type[Pass]] = [CommonSubexpressionElimination, RemoveDuplicateConst]
