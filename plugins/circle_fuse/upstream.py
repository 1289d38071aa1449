"""The search for constants that can take over a scale or a shift of what they go into."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from circle_core import (
    Array,
    Builder,
    Declined,
    DType,
    Node,
    NodeVisitor,
    NotStatic,
    Value,
    ops,
    require,
    visits,
)

from .affine import ONE, Affine, quotient
from .crossing import check_plain, check_unrecorded, cross, cross_activation, move_axes
from .layers import Constants, absorb_after, float_constant, scaled
from .limits import Limits, require_moderate, require_no_swelling, require_not_swallowed

MAX_DEPTH = 16
"""A search for constants looks no further, so that a long chain costs linear time."""
SMALL_BYTES = 1 << 14
"""A constant up to this size is rewritten at once, and checked number by number."""
PASSABLE = (ops.Weighted, ops.CommutesWithScale, ops.Arithmetic, ops.BatchMatMul, ops.Concatenation)
"""The operators that the search has a method for."""

Edits = dict[Node, Constants]
"""The nodes whose results change, producers first, each with its new constants."""


class Upstream(NodeVisitor[Edits]):
    """Finds the edits after which a node gives `affine` of its old result. Declines if none do."""

    def __init__(self, affine: Affine, limits: Limits, depth: int = 0) -> None:
        if affine.shifts:
            require_moderate(affine.shift)
        self.affine, self.limits, self.depth = affine, limits, depth

    def search(self, value: Value) -> Edits:
        node = value.producer
        if node is None or self.depth > MAX_DEPTH:
            raise Declined("no constant is in reach")
        require(_is_read_once(value), "a result on the way is needed elsewhere")
        if self.depth:
            check_unrecorded(value)
        return self.edit(node)

    def edit(self, node: Node) -> Edits:
        """Like `search`, but whoever reads the node's result is the caller's concern."""
        check_plain(node)
        cross_activation(node, self.affine)
        edits = self.visit(node)
        edits.setdefault(node, {})
        self.limits.check_change(*(getattr(node, name) for name in edits[node]))
        return edits

    def default(self, node: Node) -> Edits:
        raise Declined(f"{node} is in the way")

    @visits(ops.Weighted)
    def layer(self, node: ops.Weighted) -> Edits:
        return {node: absorb_after(node, self.affine, self.limits)}

    @visits(ops.CommutesWithScale)
    def crossable(self, node: ops.CommutesWithScale) -> Edits:
        # Such a shift can usually join the next Add instead, as with BERT's embeddings.
        is_table = node.input.stored_bytes > SMALL_BYTES
        require(not (is_table and self.affine.shifts), "a shift is not worth rewriting a table for")
        return self._into(node, "input", cross(node, self.affine, backward=True))

    @visits(ops.Add, ops.Sub)
    def sum(self, node: ops.Arithmetic) -> Edits:
        """A scale goes into both terms, and a shift into one."""
        affine = self.affine

        def shifting(name: str, other: str) -> Edits:
            edits = self._into_term(node, other, Affine(affine.scale)) if affine.scales else {}
            is_subtracted = affine.shifts and name == "y" and isinstance(node, ops.Sub)
            own = Affine(affine.scale, -affine.shift) if is_subtracted else affine
            return _joined(edits, self._into_term(node, name, own), node)

        return _either(node, shifting) if affine.shifts else shifting("x", "y")

    @visits(ops.Mul)
    def product(self, node: ops.Mul) -> Edits:
        require(not self.affine.shifts, "a shift cannot cross a product")
        return _either(node, lambda name, _: self._into_term(node, name, self.affine))

    @visits(ops.Div)
    def quotient(self, node: ops.Div) -> Edits:
        require(not self.affine.shifts, "a shift cannot cross a product")
        if not node.y.is_constant:
            return self._into_term(node, "x", self.affine)
        return self._into(node, "y", Affine(quotient(ONE, self.affine.scale)))

    @visits(ops.BatchMatMul)
    def matrix_product(self, node: ops.BatchMatMul) -> Edits:
        """The rows are scaled by way of `x`, and the columns by way of `y`."""
        require(not self.affine.shifts, "a shift cannot cross a product")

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
            if (length := part.shape[axis]) is None:
                raise Declined("the length of a part is unknown")
            span = range(start, start := start + length)
            edits |= self._deeper(self.affine.map(partial(_piece, axis, span))).search(part)
        return edits

    def _into(self, node: Node, name: str, affine: Affine) -> Edits:
        """The edits that apply `affine` to one operand."""
        operand: Value = getattr(node, name)
        if not operand.is_stored:
            return self._deeper(affine).search(operand)
        new = _transformed(operand, affine)
        if isinstance(node, ops.Add | ops.Sub):
            for term in operand, new:
                term.scan(require_moderate)
            if affine.shifts:
                new.scan(partial(require_not_swallowed, affine.shift))
        elif not isinstance(node, ops.Arithmetic):  # a table, or a matrix of weights
            self.limits.check_spread(affine.scale)
        return {node: {name: new}}

    def _into_term(self, node: Node, name: str, affine: Affine) -> Edits:
        """Likewise for an operator that broadcasts. Only a constant may grow."""
        term: Value = getattr(node, name)
        if not term.is_stored:
            extra = node.result.rank - term.rank
            own = {
                axis + extra: axis for axis, dim in enumerate(term.shape) if dim not in (1, None)
            }
            affine = affine.map(lambda array: move_axes(array, own, term.rank))
        return self._into(node, name, affine)

    def _deeper(self, affine: Affine) -> Upstream:
        return Upstream(affine, self.limits, self.depth + 1)


def leads_to_constants(node: Node, depth: int = 0) -> bool:
    """Whether a search from `node` stands a chance. Most don't, and this tells at little cost."""
    for value in filter(None, node.operands):
        producer = value.producer
        if value.is_constant and value.dtype is DType.FLOAT32:
            return True
        is_passable = isinstance(producer, PASSABLE) and _is_read_once(value) and depth < MAX_DEPTH
        if producer and is_passable and leads_to_constants(producer, depth + 1):
            return True
    return isinstance(node, ops.Weighted)


def rebuilt(build: Builder, edits: Edits) -> Value:
    """Copies the nodes with their edits, and returns the last one's result."""
    twins: dict[Any, Value] = {}
    for node, constants in edits.items():
        operands = [twins.get(value, value) for value in node.operands]
        twins[node.result] = build.like(node, *operands, **constants)
    *inner, (_, last) = twins.items()
    for old, twin in inner:
        twin.name = old.name  # settings for single layers go by these names
    last.qparam = None  # a recorded range no longer holds
    return last


def _is_read_once(value: Value) -> bool:
    user = value.sole_user
    return user is not None and user.operands.count(value) == 1


def _either(node: Any, attempt: Callable[[str, str], Edits]) -> Edits:
    """`attempt(one operand, the other)`, either way round. A constant is the nearest, so it is first."""
    first, second = ("y", "x") if node.y.is_constant else ("x", "y")
    with contextlib.suppress(Declined, NotStatic):
        return attempt(first, second)
    return attempt(second, first)


def _piece(axis: int, span: range, array: Array) -> Array:
    return array if array.shape[axis] == 1 else array.take(span, axis)


def _joined(first: Edits, second: Edits, node: Node) -> Edits:
    own = first.pop(node, {}) | second.pop(node, {})
    return first | second | {node: own}


def _transformed(constant: Value, affine: Affine) -> Value:
    float_constant(constant)
    if affine.scale.size == affine.shift.size == 1:
        affine = affine.map(lambda array: array.reshape(()))
    require_no_swelling(np.broadcast_to(0, constant.static_shape), *affine)
    if constant.stored_bytes <= SMALL_BYTES:
        return Value.constant(affine.apply(constant.data), name=constant.name)
    # A large one is not computed until it is written.
    result = scaled(constant, affine.scale) if affine.scales else constant
    shape = np.broadcast_shapes(result.static_shape, affine.shift.shape)
    return result.derive(partial(np.add, affine.shift), shape=shape) if affine.shifts else result
