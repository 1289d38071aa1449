"""Neighbouring operators of one kind, merged."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Add,
    Div,
    FullyConnected,
    Mul,
    Neg,
    Pattern,
    Sub,
    constant,
    maybe,
    op,
    siblings,
    var,
    weights,
)

from .affine import ONE, as_affine, quotient
from .limits import Limits, require_no_swelling

x = var("x")


def nested(kind: type[Node]) -> Pattern:
    return op(kind)(op(kind)(x, constant()).named("inner"), constant())


class FuseReductions(Rewrite):
    """reduce(reduce(x, A), B)  =  reduce(x, A ∪ B), for means, sums, maxima and minima"""

    name = "fuse_reductions"
    pattern = nested(ops.Mean) | nested(ops.Sum) | nested(ops.ReduceMax) | nested(ops.ReduceMin)

    def replace(self, build: Builder, root: ops.Reduction, inner: ops.Reduction, x: Value) -> Value:
        require(x.dtype.is_float or not isinstance(root, ops.Mean), "each mean is rounded")
        left = [axis for axis in range(x.rank) if inner.keep_dims or axis not in inner.axes]
        axes = sorted({*inner.axes, *(left[axis] for axis in root.axes)})
        return build.like(root, x, np.array(axes, np.int32))


class FuseMulWithDiv(Rewrite):
    """d / (x * c)  =  (d / c) / x, and (x * c) / d  =  x * (c / d)"""

    name = "fuse_mul_with_div"
    scaled, d = Mul(x, weights("c")), weights("d")
    pattern = Div(d, scaled) | Div(scaled, d)

    def replace(self, build: Builder, root: ops.Div, x: Value, c: Value, d: Value) -> Value:
        require_no_swelling(c.data, d.data)
        Limits.of(self).check_change(c, d)
        if root.x is d:
            return build.div(quotient(d.data, c.data), x)
        return build.mul(x, quotient(c.data, d.data))


class ReplaceDivWithMul(Rewrite):
    """x / c  =  x * (1 / c), in a run that quantizes, since few runtimes divide integers"""

    name = "replace_div_with_mul"
    pattern = Div(x, weights("c"))
    rounding = ops.Floor | ops.Ceil | ops.Round | ops.Cast | ops.Comparison

    def replace(self, build: Builder, root: Node, x: Value, c: Value) -> Value:
        limits = Limits.of(self)
        require(self.requested or limits.granularity, "the run doesn't quantize")
        limits.check_change(c)
        is_rounded = any(isinstance(user, self.rounding) for user in root.result.users)
        require(not is_rounded, "the last bit of the quotient may decide a result")
        return build.mul(x, quotient(ONE, c.data))


class FuseNegationWithScale(Rewrite):
    """-x * c  =  x * -c, and -x / c  =  x / -c"""

    name = "fuse_negation_with_scale"
    pattern = op(ops.Mul, ops.Div)(Neg(x), weights("c"))

    def replace(self, build: Builder, root: Node, x: Value, c: Value) -> Value:
        Limits.of(self).check_change(c)
        return build.like(root, x, c.derive(np.negative))


class FuseAffineChain(Rewrite):
    """(x + a) * s + t  =  x * s + (a * s + t)"""

    name = "fuse_affine_chain"
    shift, scale = op(ops.Add, ops.Sub), op(ops.Mul, ops.Div)
    first = shift(x, weights()).named("first") | Sub(weights(), x).named("first")
    pattern = shift(scale(first, weights()).named("second"), weights())

    def replace(self, build: Builder, first: Node, second: Node, root: Node) -> Value:
        (x, before), (_, scale), (_, after) = map(as_affine, (first, second, root))
        require_no_swelling(before.shift, scale.scale, after.shift)
        constants = [v for node in (first, second, root) for v in node.values if v.is_constant]
        Limits.of(self).check_change(*constants)
        whole = before.then(scale).then(after)
        return build.add(build.mul(x, whole.scale), whole.shift)


class FuseHorizontalFullyConnected(Rewrite):
    """fc(x, V, a) + fc(x, W, b)  =  fc(x, V + W, a + b)"""

    name = "fuse_horizontal_fc_layers"
    pattern = Add(
        FullyConnected(x, weights("v"), maybe(weights("a"))).named("left"),
        FullyConnected(x, weights("w"), maybe(weights("b"))).named("right"),
    )

    def replace(
        self,
        build: Builder,
        left: Node,
        right: Node,
        v: Value,
        w: Value,
        a: Value | None,
        b: Value | None,
    ) -> Value:
        require(v.shape == w.shape and left.result.type == right.result.type, "the layers differ")
        require(any(map(Limits.of(self).allow_changing, (v, w))), "the weights are shared")
        other = w.copy()  # as it is now, should it be changed before the sum is needed
        bias = a.data + b.data if a and b else a or b
        return build.like(left, filter=v.derive(lambda array: other.scan(array.__add__)), bias=bias)


class MergeSiblingLayers(Rewrite):
    """fc(x, V), fc(x, W), ...  =  split(fc(x, concat(V, W, ...))), as for attention's Q, K and V

    One large product is faster on some devices. With integer activations the parts share one scale.
    """

    name = "merge_sibling_layers"
    default = False
    pattern = siblings(FullyConnected(x, weights("filters"), maybe(weights("biases"))), sharing="x")

    def replace(
        self,
        build: Builder,
        roots: list[ops.FullyConnected],
        filters: list[Value],
        biases: list[Value | None],
    ) -> Sequence[Value]:
        forms = {(layer.result.shape[:-1], layer.filter.shape[1]) for layer in roots}
        require(len(forms) == 1, "the layers cut their input into different rows")
        sizes = [each.static_shape[0] for each in filters]
        others = [each.copy() for each in filters[1:]]  # as they are now
        stacked = filters[0].derive(
            lambda first: np.concatenate([first, *(each.scan(np.asarray) for each in others)]),
            shape=(sum(sizes), filters[0].static_shape[1]),
        )
        offsets = [b.data if b else np.zeros(n) for b, n in zip(biases, sizes, strict=True)]
        bias = np.concatenate(offsets, axis=None) if any(biases) else None
        merged = build.like(roots[0], filter=stacked, bias=bias)
        merged.qparam = None  # a recorded range no longer holds
        if len(set(sizes)) == 1:
            return build.node(ops.Split, merged.rank - 1, merged, num_splits=len(sizes)).results
        return build.node(ops.SplitV, merged, sizes, merged.rank - 1, num_splits=len(sizes)).results


PASSES: list[type[Pass]] = [
    FuseReductions,
    FuseMulWithDiv,
    FuseNegationWithScale,
    FuseAffineChain,
    FuseHorizontalFullyConnected,
    ReplaceDivWithMul,
    MergeSiblingLayers,
]
