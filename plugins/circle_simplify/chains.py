"""Two operators in a row, of which one is enough or none is needed."""

from __future__ import annotations

from collections import Counter

import numpy as np

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Add,
    BroadcastTo,
    Cast,
    Concatenation,
    FloorMod,
    Gather,
    LogicalNot,
    Neg,
    Pack,
    Unpack,
    constant,
    op,
    scalar,
    var,
)

from .identities import Bypass

MAX_MERGED = 32
"""A long chain of Concatenations merges in parts, or each link would copy all operands so far."""

x = var("x")


def axis_of(node: ops.Concatenation | ops.Pack | ops.Unpack | ops.Split | ops.SplitV) -> int:
    """The axis along which it joins or cuts, counted from the front."""
    whole = node.result if isinstance(node, ops.Concatenation | ops.Pack) else node.input
    axis = node.axis if isinstance(node.axis, int) else node.axis.ints[0]
    return ops.normalized_axis(axis, whole.rank)


class RemoveDoubleNegation(Bypass):
    """-(-x)  =  not not x  =  x"""

    name = "remove_double_negation"
    pattern = Neg(Neg(x).shared()) | LogicalNot(LogicalNot(x).shared())


class MergeCasts(Rewrite):
    """cast(cast(x))  =  cast(x), if the first only widens"""

    name = "merge_casts"
    pattern = Cast(Cast(x).shared())

    def replace(self, build: Builder, root: ops.Cast, x: Value) -> Value:
        narrow, wide = x.dtype, root.input.dtype
        same_family = (narrow.is_float and wide.is_float) or (narrow.is_integer and wide.is_integer)
        widens = same_family and narrow.bits < wide.bits and np.can_cast(narrow.numpy, wide.numpy)
        require(widens or narrow is DType.BOOL, "the first cast may change the numbers")
        return x if root.result.dtype is narrow else build.like(root, x)


class MergeConcatenations(Rewrite):
    """concat(concat(a, b), c)  =  concat(a, b, c), along one axis"""

    name = "merge_concatenations"
    quantized = True
    pattern = Concatenation().where(
        lambda node: any(isinstance(part.producer, ops.Concatenation) for part in node.inputs)
    )

    def replace(self, build: Builder, root: ops.Concatenation) -> Value:
        reads = Counter(root.inputs)

        def pieces(part: Value) -> tuple[Value, ...]:
            inner = part.producer
            if (
                isinstance(inner, ops.Concatenation)
                and len(inner.inputs) <= MAX_MERGED
                and part.sole_user is root
                and reads[part] == 1
                and axis_of(inner) == axis_of(root)
                and inner.activation in (ops.Activation.NONE, root.activation)
                and part.grid == root.result.grid
                and not build.graph.has_effects(inner)
            ):
                return inner.inputs
            return (part,)

        parts = tuple(piece for part in root.inputs for piece in pieces(part))
        require(parts != root.inputs, "the inner one differs, or is needed elsewhere")
        return build.like(root, *parts)


class RemoveSplitAndJoin(Rewrite):
    """concat(split(x))  =  pack(unpack(x))  =  x"""

    name = "remove_split_and_join"
    quantized = True
    pattern = Concatenation(op(ops.Split, ops.SplitV)().shared().named("cut")) | Pack(
        Unpack().shared().named("cut")
    )

    def replace(
        self,
        build: Builder,
        root: ops.Concatenation | ops.Pack,
        cut: ops.Split | ops.SplitV | ops.Unpack,
    ) -> Value:
        require(root.inputs == cut.results, "the parts are not all joined, in order")
        require(axis_of(root) == axis_of(cut), "they are joined along another axis")
        require(
            all(part.grid == cut.input.grid for part in cut.results), "the parts are requantized"
        )
        return cut.input


class RemoveExplicitBroadcast(Rewrite):
    """broadcast_to(x) + y  =  x + y, if y has the full shape, and likewise for other arithmetic"""

    name = "remove_explicit_broadcast"
    _arithmetic = op(ops.Arithmetic, ops.Maximum, ops.Minimum)
    _stretched = BroadcastTo(x, constant()).shared().named("stretch")
    pattern = _arithmetic(_stretched, var()) | _arithmetic(var(), _stretched)

    def replace(self, build: Builder, root: Node, stretch: Node, x: Value) -> Value:
        return build.like(
            root, *(x if value is stretch.result else value for value in root.operands)
        )


class RemoveGatherGuard(Rewrite):
    """gather(x, (i + n) mod n)  ≈  gather(x, i), on the promise that 0 <= i < n"""

    name = "remove_gather_guard"
    lossy = quantized = True
    pattern = Gather(
        x, FloorMod(Add(var("i"), scalar(name="shift")).shared(), scalar(name="modulus")).shared()
    )

    def replace(
        self, build: Builder, root: ops.Gather, x: Value, i: Value, shift: Value, modulus: Value
    ) -> Value:
        require(shift.ints == modulus.ints == (x.shape[root.axis],), "n is not the axis's length")
        if i.rank < root.indices.rank:  # the constants have raised it
            i = build.reshape(i, root.indices.static_shape)
        return build.like(root, indices=i)


PASSES: list[type[Pass]] = [
    RemoveDoubleNegation,
    MergeCasts,
    MergeConcatenations,
    RemoveSplitAndJoin,
    RemoveExplicitBroadcast,
    RemoveGatherGuard,
]
