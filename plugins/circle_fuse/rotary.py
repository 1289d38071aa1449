"""Rotary position embeddings, recognised where they are spelled out."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Declined, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Add, Concatenation, Mul, Neg, op, var, weights
from circle_inference.api import sliced_axes

from .functions import require_float

ONE_ROW_WARNING = (
    "a RoPE has tables with a row for each position, of which ONE's own CPU kernels read only "
    "the first"
)

piece = op(ops.StridedSlice, ops.Slice, ops.Split)


class FuseRotaryEmbedding(Rewrite):
    """x * cos + concat(-upper half of x, lower half) * sin  =  rope(x, sin, cos)

    ONE's own kernels read only one row of the tables. So only when it is asked for by name may they
    have a row for each position, or anything else that broadcasts against x.
    """

    name = "fuse_rotary_embedding"
    turned = Concatenation(Neg(piece()).named("negated"), piece()).named("turned")
    pattern = Add(Mul(var("x"), var("cos")), Mul(turned, var("sin")))

    def replace(
        self,
        build: Builder,
        x: Value,
        sin: Value,
        cos: Value,
        negated: ops.Neg,
        turned: ops.Concatenation,
    ) -> Value:
        require_float(x)
        width = x.shape[3] if x.rank == 4 else None
        if not width or width % 2:
            raise Declined("RoPE takes rank 4, with an even last dimension")
        require(len(turned.inputs) == 2 and turned.axis in (-1, 3), "it joins other pieces")
        require(self.takes(sin, x) and self.takes(cos, x), "a table has another shape")
        halves = [_columns(value, x) for value in (turned.inputs[1], negated.input)]
        require(halves == [range(width // 2), range(width // 2, width)], "it turns other pieces")
        rope = build.node(ops.RoPE, x, sin, cos, mode=ops.RoPEMode.GPT_NEOX)
        if self.context.target.supports(rope) and not (is_row(sin, x) and is_row(cos, x)):
            self.context.warn(ONE_ROW_WARNING)
        return rope.result

    def takes(self, table: Value, x: Value) -> bool:
        if not self.requested:
            return is_row(table, x)
        fits = all(dim in (1, own) for dim, own in zip(table.shape[::-1], x.shape[::-1]))  # noqa: B905
        return fits and table.shape[-1:] == x.shape[-1:]


class FoldRotationSign(Rewrite):
    """y + concat(-a, b) * sin  =  y + concat(a, b) * (sin, with a's columns negated)

    It starts from the sum, as the fusions do, so that it gets only what they leave.
    """

    name = "fold_rotation_sign"
    turned = Concatenation(Neg(var("a")), var("b")).named("turned")
    pattern = Add(var("y"), Mul(turned, weights("sin")))

    def replace(
        self, build: Builder, y: Value, a: Value, b: Value, turned: ops.Concatenation, sin: Value
    ) -> Value:
        require_float(a)
        require(
            len(turned.inputs) == 2 and turned.axis in (-1, a.rank - 1), "it joins other pieces"
        )
        widths = [half.shape[-1] or 0 for half in (a, b)]
        require(all(widths) and sin.shape[-1:] == (sum(widths),), "the table has other columns")
        signs = np.repeat(np.array([-1, 1], np.float32), widths)
        signed = sin.derive(lambda table: table * signs)
        return build.add(y, build.mul(build.like(turned, a, b), signed))


def is_row(table: Value, x: Value) -> bool:
    return table.shape == (1, 1, 1, x.shape[3])


def _columns(piece: Value, x: Value) -> range | None:
    """The part of x's last axis that `piece` is; None if it is anything else."""
    cut, columns = piece.producer, range(x.shape[-1] or 0)
    assert isinstance(cut, ops.Split | ops.Slice | ops.StridedSlice)
    if cut.input is not x or piece.rank != x.rank:
        return None
    if isinstance(cut, ops.Split):
        size, place = len(columns) // cut.num_splits, cut.results.index(piece)
        return columns[place * size :][:size] if cut.axis.ints in [(-1,), (3,)] else None
    *others, last = sliced_axes(cut)
    keeps_others = all(isinstance(axis.pick, slice) and axis.is_whole for axis in others)
    return columns[last.pick] if keeps_others and isinstance(last.pick, slice) else None


PASSES: list[type[Pass]] = [FuseRotaryEmbedding, FoldRotationSign]
