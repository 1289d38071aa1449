"""Reductions and FullyConnected take over the views next to them."""

from __future__ import annotations

import math

from circle_core import Array, Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    ANY,
    FullyConnected,
    Mean,
    Reduction,
    Transpose,
    constant,
    op,
    var,
)

from .index_map import ViewStep, inverse, simplest
from .permutation import Permutation
from .views import known_step, viewed

x = var("x")
reshaped = op(ops.View)


def _is_flat(layer: ops.FullyConnected) -> bool:
    return layer.result.rank == 2


class FuseTransposeWithMean(Rewrite):
    """mean(transpose(x, p), axes)  =  mean(x, p[axes]), if the other axes keep their order"""

    name = "fuse_transpose_with_mean"
    default = False
    quantized = True
    pattern = Mean(Transpose(x).shared().named("view"), constant())

    def replace(self, build: Builder, root: Node, view: Node, x: Value) -> Value:
        move = Permutation(inverse(known_step(view).perm or ())).move(root)
        mean = move.make(build, {view.result: x}).result
        require(not simplest(mean.shape, move.way_back(root.result)), "the result is reordered")
        return mean


class FuseReshapeWithReduction(Rewrite):
    """reshape(mean(x, keep_dims))  =  mean(x, not keep_dims), and likewise for other reductions"""

    name = "fuse_reshape_with_reduction"
    pattern = reshaped(Reduction(x, constant()).named("reduction"))

    def replace(self, build: Builder, root: Node, reduction: ops.Reduction) -> Value:
        known_step(root)
        return build.like(reduction, keep_dims=not reduction.keep_dims)


class FuseTransposeWithFullyConnected(Rewrite):
    """fc(flatten(transpose(x)), W)  =  fc(flatten(x), W with its columns reordered)"""

    name = "fuse_transpose_with_fully_connected"
    quantized = True
    view = Transpose(x).named("view")
    pattern = FullyConnected(reshaped(view).named("flatten") | view, constant("filter")).where(
        _is_flat
    )

    def replace(
        self,
        build: Builder,
        root: ops.FullyConnected,
        flatten: Node | None,
        view: Node,
        x: Value,
        filter: Value,
    ) -> Value:
        perm = known_step(view).perm or ()
        outer = next((axis for axis, source in enumerate(perm) if axis != source), len(perm))
        moved = [dim or 0 for dim in view.result.shape[outer:]]
        require(0 not in moved and filter.size > 0, "a dimension that moves is unknown")
        require(filter.static_shape[-1] % math.prod(moved) == 0, "elements change their row")
        require(not filter.is_shared, "others need the weights as they are")
        qparam = filter.qparam
        require(not (qparam and (qparam.axis or qparam.details)), "scales differ within a row")
        restoring = inverse([0, *(axis - outer + 1 for axis in perm[outer:])])

        def reorder(weights: Array) -> Array:
            return weights.reshape(-1, *moved).transpose(restoring)

        rows = known_step(flatten) if flatten else ViewStep(view.result.shape)
        flat = viewed(build, x, simplest(x.shape, (rows,)), like=flatten)
        return build.like(root, input=flat, filter=filter.derive(reorder, qparam=qparam))


class FuseReshapeWithFullyConnected(Rewrite):
    """fc(reshape(x, [-1, I]))  =  fc(x), as FullyConnected flattens its input itself"""

    name = "fuse_reshape_with_fully_connected"
    quantized = True
    pattern = FullyConnected(reshaped(x).shared().named("view")).where(_is_flat)

    def replace(self, build: Builder, root: ops.FullyConnected, view: Node, x: Value) -> Value:
        known_step(view)
        require(x.rank >= 2, "the input is no matrix")
        return build.like(root, input=x, keep_num_dims=False)


class FuseFullyConnectedWithReshape(Rewrite):
    """reshape(fc(x, keep_num_dims))  =  fc(x, not keep_num_dims)"""

    name = "fuse_fully_connected_with_reshape"
    quantized = True
    pattern = reshaped(FullyConnected(x, activation=ANY).named("layer")).where(
        lambda view: 2 in (view.input.rank, view.result.rank)
    )

    def replace(self, build: Builder, root: Node, layer: ops.FullyConnected, x: Value) -> Value:
        known_step(root)
        require(x.shape[-1:] == layer.filter.static_shape[-1:], "the input's last axis is no row")
        return build.like(layer, keep_num_dims=not layer.keep_num_dims)


PASSES: list[type[Pass]] = [
    FuseTransposeWithMean, FuseReshapeWithReduction, FuseTransposeWithFullyConnected,
    FuseReshapeWithFullyConnected, FuseFullyConnectedWithReshape,
]  # fmt: skip
