"""Questions about a tensor's shape that have the same answer in every run."""

from __future__ import annotations

from circle_core import Builder, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Rank, Shape, constant, each, op, var

from .constants import fold

_UNKNOWN = -1
x = var("x")


class FoldShape(Rewrite):
    """shape(x)  =  a constant, if all of x's dimensions are static; rank(x) always is one"""

    name = "fold_shape"
    also_known_as = "FoldShapePass"
    quantized = True
    pattern = Shape(x) | Rank(x)

    def replace(self, build: Builder, root: Node, x: Value) -> Value:
        answer = x.rank if isinstance(root, ops.Rank) else x.static_shape
        return build.constant(answer, root.result.dtype)


class FoldStaticDimensions(Rewrite):
    """shape(x)[i]  =  a constant, if those of x's dimensions are static"""

    name = "fold_static_dimensions"
    quantized = True
    pattern = op(ops.Gather, ops.Slice, ops.StridedSlice)(
        Shape(x).shared().named("shape"), each(constant())
    )

    def replace(self, build: Builder, root: Node, x: Value, shape: ops.Shape) -> Value:
        dims = build.constant(
            [_UNKNOWN if dim is None else dim for dim in x.shape], shape.result.dtype
        )
        (picked,) = fold(self, root, [dims, *root.operands[1:]])
        require(_UNKNOWN not in picked.ints, "the dimension is known only at run time")
        return picked


PASSES: list[type[Pass]] = [FoldShape, FoldStaticDimensions]
