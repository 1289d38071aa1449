"""Chains of views become as short as they can be, and other views become reshapes."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Reshape,
    Transpose,
    constant,
    op,
    var,
)

from .index_map import ViewStep, permuted, simplest, transposing, without_ones
from .views import VIEWS, Cost, is_copy, known_step, routes, source_of, viewed

x = var("x")


def _may_shrink(view: Node) -> bool:
    """A quick test that spares most views the full one."""
    source, result = source_of(view), view.result
    transposes = isinstance(view, ops.Transpose)
    if isinstance(inner := source.producer, VIEWS):
        start = source_of(inner)
        is_same_kind = transposes == isinstance(inner, ops.Transpose)
        if is_same_kind or start.rank == result.rank or isinstance(start.producer, VIEWS):
            return True
    if transposes:
        return without_ones(source.shape) == without_ones(result.shape)
    return source.shape == result.shape


class ViewRewrite(Rewrite):
    quantized = True


class ComposeViews(ViewRewrite):
    """view(view(x))  =  x, one reshape or one transpose, or else fewer of them than before"""

    name = "compose_views"
    pattern = op(*VIEWS)().where(_may_shrink)

    def replace(self, build: Builder, root: Node) -> Value:
        own, offers = known_step(root), []
        for bypassed, (source, steps, cost) in enumerate(routes(source_of(root), (own,), (root,))):
            copy = () if steps or build.graph.can_substitute(root.result, source) else _copy(source)
            cost = cost.plus(Cost.of(copy, (own,)))
            # Skipping a view that others still read saves nothing yet, but they may do the same.
            if cost.is_saving or (bypassed and cost == Cost() and len(steps) == 1):
                offers.append((cost, -bypassed, source, steps or copy))
        require(offers, "no shorter chain does the same")
        *_, source, steps = min(offers)
        return viewed(build, source, steps, like=root)


def _copy(value: Value) -> tuple[ViewStep]:
    """A step that does nothing but give an output a tensor of its own."""
    if value.shape.count(None) <= 1:
        return (ViewStep(value.shape),)
    return (transposing(value.shape, tuple(range(value.rank))),)


class RemoveRedundantTranspose(ViewRewrite):
    """transpose(transpose(x, p), q)  =  transpose(x, p[q]), or x itself"""

    name = "remove_redundant_transpose"
    default = False
    pattern = Transpose(Transpose(x, constant()).shared().named("inner") | x)

    def replace(self, build: Builder, root: Node, inner: Node | None, x: Value) -> Value:
        identity = tuple(range(x.rank))
        perm = known_step(root).perm or ()
        if inner:
            perm = permuted(known_step(inner).perm or (), perm)
        if perm == identity and build.graph.can_substitute(root.result, x):
            return x
        require(inner, "it stands alone")
        return build.transpose(x, perm)


class RemoveRedundantReshape(ViewRewrite):
    """reshape(reshape(x, s), t)  =  reshape(x, t), even if s or t is computed"""

    name = "remove_redundant_reshape"
    pattern = Reshape(Reshape(x).shared())

    def replace(self, build: Builder, root: ops.Reshape, x: Value) -> Value:
        require(is_copy(root.input, x), "the inner Reshape changes the quantization")
        if root.shape and not root.shape.is_constant:
            return build.like(root, input=x)
        return viewed(build, x, (known_step(root),), like=root)


class RemoveUnnecessaryReshape(ViewRewrite):
    """reshape(x, x.shape)  =  x, and reshapes cancel across elementwise operators"""

    name = "remove_unnecessary_reshape"
    default = False
    requires = ("cancel_reshapes",)
    pattern = Reshape(x)

    def replace(self, build: Builder, root: Node, x: Value) -> Value:
        require(known_step(root).shape == x.shape, "the shape changes")
        return x


class ResolveReshapeWildcard(ViewRewrite):
    """reshape(x, [-1, n])  =  reshape(x, [x.size / n, n]), for a static x"""

    name = "resolve_reshape_wildcard_dim"
    default = False
    pattern = Reshape(x)

    def replace(self, build: Builder, root: ops.Reshape, x: Value) -> Value:
        require(-1 in (root.shape.ints if root.shape else root.new_shape), "it has no wildcard")
        return viewed(build, x, (ViewStep(root.result.static_shape),))


class SubstituteReshape(ViewRewrite):
    default = False

    def replace(self, build: Builder, root: Node) -> Value:
        step, x = known_step(root), source_of(root)
        require(not any(perm for _, perm in simplest(x.shape, (step,))), "it reorders elements")
        require(step.shape.count(None) <= 1, "several dimensions are unknown")
        return viewed(build, x, (ViewStep(step.shape),))


PASSES: list[type[Pass]] = [
    ComposeViews, RemoveRedundantReshape, RemoveRedundantTranspose,
    RemoveUnnecessaryReshape, ResolveReshapeWildcard,
]  # fmt: skip
