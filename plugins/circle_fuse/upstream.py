"""The search for constants that can take over a scale or a shift of what they go into."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_core import Builder, Declined, Node, NodeVisitor, NotStatic, Value, ops, require, visits

from .affine import Affine, quotient
from .crossing import CROSSABLE, check_plain, check_unrecorded, cross, cross_activation, move_axes
from .layers import (
    LAYERS,
    SMALL_BYTES,
    Constants,
    absorb_after,
    float_constant,
    is_cheap_to_change,
    require_no_swelling,
    scaled,
)

MAX_DEPTH = 16

Edits = dict[Node, Constants]
"""The nodes whose results change, producers first, each with its new constants."""


class Upstream(NodeVisitor[Edits]):
    """Finds the edits after which a node gives `affine` of its old result. Declines if none do.

    Attributes:
        generous: Whether large weights that others read too may be copied.
    """

    def __init__(self, affine: Affine, *, generous: bool, depth: int = 0) -> None:
        self.affine, self.generous, self.depth = affine, generous, depth

    def search(self, value: Value) -> Edits:
        node = value.producer
        if node is None or self.depth > MAX_DEPTH:
            raise Declined("no constant is in reach")
        user = value.sole_user
        require(user and user.operands.count(value) == 1, f"{node} is needed elsewhere")
        if self.depth:
            check_unrecorded(value)
        return self.edit(node)

    def edit(self, node: Node) -> Edits:
        """Like `search`, but whoever reads the node's result is the caller's concern."""
        check_plain(node)
        cross_activation(node, self.affine)
        edits = self.visit(node)
        edits.setdefault(node, {})
        for name in edits[node]:
            old = getattr(node, name)
            is_cheap = old is None or is_cheap_to_change(old)
            require(self.generous or is_cheap, f"the weights of {node} are shared")
        return edits

    def default(self, node: Node) -> Edits:
        raise Declined(f"{node} is in the way")

    @visits(*LAYERS)
    def layer(self, node: Node) -> Edits:
        return {node: absorb_after(node, self.affine)}

    @visits(*CROSSABLE)
    def crossable(self, node: Any) -> Edits:
        # Such a shift can usually join the next Add instead, as with BERT's embeddings.
        is_table = node.input.stored_bytes > SMALL_BYTES
        require(not (is_table and self.affine.shifts), "a shift is not worth rewriting a table for")
        return self._into(node, "input", cross(node, self.affine, backward=True))

    @visits(ops.Add, ops.Sub)
    def sum(self, node: ops.Arithmetic) -> Edits:
        """A scale goes into both terms, and a shift into one."""
        plain = self.affine.without_shift()
        sign = np.float32(-1 if isinstance(node, ops.Sub) else 1)
        shifts = {"x": self.affine.shift, "y": sign * self.affine.shift}

        def shifting(name: str, other: str) -> Edits:
            edits = self._into(node, other, plain) if plain.scales else {}
            return _joined(edits, self._into(node, name, Affine(plain.scale, shifts[name])), node)

        return _either(node, shifting)

    @visits(ops.Mul)
    def product(self, node: ops.Mul) -> Edits:
        require(not self.affine.shifts, f"a shift cannot cross {node}")
        return _either(node, lambda name, _: self._into(node, name, self.affine))

    @visits(ops.Div)
    def quotient(self, node: ops.Div) -> Edits:
        require(not self.affine.shifts, f"a shift cannot cross {node}")
        if not node.y.is_constant:
            return self._into(node, "x", self.affine)
        inverse = quotient(np.ones(()), self.affine.scale)
        return self._into(node, "y", Affine(inverse, self.affine.shift))

    @visits(ops.BatchMatMul)
    def matrix_product(self, node: ops.BatchMatMul) -> Edits:
        """The rows are scaled by way of `x`, and the columns by way of `y`."""
        require(not self.affine.shifts, f"a shift cannot cross {node}")

        def scaling(name: str, _: str) -> Edits:
            rank, last = getattr(node, name).rank, node.result.rank - 1
            free = last - 1 if name == "x" else last
            is_last = node.adj_x if name == "x" else not node.adj_y
            axes = {free: rank - 1 if is_last else rank - 2}
            return self._into(node, name, self.affine.map(lambda a: move_axes(a, axes, rank)))

        return _either(node, scaling)

    @visits(ops.Concatenation)
    def concatenation(self, node: ops.Concatenation) -> Edits:
        axis = node.axis % node.result.rank
        edits: Edits = {}
        start = 0
        for part in node.inputs:
            span = range(start, start := start + part.static_shape[axis])
            pieces = (a if a.shape[axis] == 1 else a.take(span, axis) for a in self.affine)
            edits |= self._deeper(Affine(*pieces)).search(part)
        return edits

    def _into(self, node: Node, name: str, affine: Affine) -> Edits:
        """The edits that apply `affine` to one operand, which the operator may broadcast."""
        operand: Value = getattr(node, name)
        if operand.is_stored:
            return {node: {name: _transformed(operand, affine)}}
        extra = affine.scale.ndim - operand.rank
        own = {axis + extra: axis for axis, dim in enumerate(operand.shape) if dim not in (1, None)}
        affine = affine.map(lambda array: move_axes(array, own, operand.rank))
        return self._deeper(affine).search(operand)

    def _deeper(self, affine: Affine) -> Upstream:
        return Upstream(affine, generous=self.generous, depth=self.depth + 1)


def rebuilt(build: Builder, edits: Edits) -> Value:
    """Copies the nodes with their edits, and returns the last one's result."""
    twins: dict[Any, Value] = {}
    for node, constants in edits.items():
        twin = build.like(node, *[twins.get(value, value) for value in node.operands], **constants)
        twin.qparam = None  # the last one's recorded range no longer holds
        twins[node.result] = twin
    return twin


def _either(node: Any, attempt: Callable[[str, str], Edits]) -> Edits:
    """`attempt(one operand, the other)`, either way round. A constant is the nearest, so it is first."""
    first, second = ("y", "x") if node.y.is_constant else ("x", "y")
    with contextlib.suppress(Declined, NotStatic):
        return attempt(first, second)
    return attempt(second, first)


def _joined(first: Edits, second: Edits, node: Node) -> Edits:
    own = first.pop(node, {}) | second.pop(node, {})
    return first | second | {node: own}


def _transformed(constant: Value, affine: Affine) -> Value:
    float_constant(constant)
    if affine.scale.size == affine.shift.size == 1:
        affine = affine.map(lambda array: array.reshape(()))
    require_no_swelling(np.broadcast_to(0, constant.static_shape), *affine)
    if constant.stored_bytes > SMALL_BYTES and not affine.shifts:
        return scaled(constant, affine.scale)  # which waits until the result is written
    return Value.constant(affine.apply(constant.data), name=constant.name)
