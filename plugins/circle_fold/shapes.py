"""Questions about a tensor's shape that have the same answer in every run."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require, shape_signature
from circle_core.patterns import Rank, Reshape, Shape, op, var
from circle_inference.api import known_elements

x = var("x")


def _is_computed_list(value: Value) -> bool:
    return value.producer is not None and value.dtype.is_integer and value.rank == 1


class FoldShape(Rewrite):
    """shape(x)  =  a constant, if all of x's dimensions are static; rank(x) always is one"""

    name = "fold_shape"
    quantized = True
    pattern = Shape(x) | Rank(x)

    def replace(self, build: Builder, root: Node, x: Value) -> Value:
        answer = x.rank if isinstance(root, ops.Rank) else x.static_shape
        return build.constant(answer, root.result.dtype)


class FoldStaticDimensions(Rewrite):
    """shape(x)[i]  =  a constant, if those of x's dimensions are static"""

    name = "fold_static_dimensions"
    quantized = True
    pattern = op(ops.Gather, ops.Slice, ops.StridedSlice)(var().where(_is_computed_list))

    def replace(self, build: Builder, root: Node) -> Value:
        sizes = known_elements(root.result)
        require(None not in sizes, "the dimension is known only at run time")
        return build.constant(np.array(sizes).reshape(root.result.static_shape), root.result.dtype)


class FoldComputedShape(Rewrite):
    """reshape(x, [shape(y)[0], n])  =  reshape(x, [-1, n]), if only one size is computed"""

    name = "fold_computed_shape"
    quantized = True
    pattern = Reshape(var(), var("shape").where(_is_computed_list))

    def replace(self, build: Builder, root: Node, shape: Value) -> Value:
        sizes = shape_signature(known_elements(shape))
        require(sizes.count(-1) <= 1 and 0 not in sizes, "-1 can stand for only one size")
        return build.like(root, shape=np.array(sizes, np.int32))


PASSES: list[type[Pass]] = [FoldShape, FoldStaticDimensions, FoldComputedShape]
