"""Shape rules of operators that pick elements."""

from __future__ import annotations

from circle_core import OpTable, Shape, ShapeRule, ops

from .dims import integers, with_dim
from .slices import slice_ranges, strided_slice_axes

rules: OpTable[ShapeRule] = OpTable()


@rules.register(ops.Slice)
def slice_(node: ops.Slice) -> Shape:
    axes = zip(slice_ranges(node), node.size.ints, strict=True)
    return tuple(axis.dims[0] if size == -1 else size for axis, size in axes)


@rules.register(ops.StridedSlice)
def strided_slice(node: ops.StridedSlice) -> Shape:
    return tuple(dim for axis in strided_slice_axes(node) for dim in axis.dims)


@rules.register(ops.Gather)
def gather(node: ops.Gather) -> Shape:
    axis = ops.normalized_axis(node.axis, node.input.rank)
    return with_dim(node.input.shape, axis, *node.indices.shape[node.batch_dims :])


@rules.register(ops.ArgExtreme)
def arg_extreme(node: ops.ArgExtreme) -> Shape:
    return with_dim(
        node.input.shape, ops.normalized_axis(integers(node.axis, 1)[0], node.input.rank)
    )
