"""Shape rules of operators that pick elements."""

from __future__ import annotations

from circle_core import NotStatic, OpTable, Shape, ShapeRule, ops

from .dims import expect, integer, integers, of_min_rank, of_rank, product, unify, with_dim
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
    shape, indices = node.input.shape, node.indices.shape
    axis = ops.normalized_axis(node.axis, len(shape))
    batch = node.batch_dims + len(indices) if node.batch_dims < 0 else node.batch_dims
    expect(0 <= batch <= min(axis, len(indices)), f"batch_dims cannot be {node.batch_dims}")
    common = unify(shape[:batch], indices[:batch])
    return *common, *shape[batch:axis], *indices[batch:], *shape[axis + 1 :]


@rules.register(ops.GatherNd)
def gather_nd(node: ops.GatherNd) -> Shape:
    *outer, depth = of_min_rank(node.indices, 1)
    if depth is None:
        raise NotStatic("the rank depends on the length of an index")
    return *outer, *of_min_rank(node.input, depth)[depth:]


@rules.register(ops.BCQGather)
def bcq_gather(node: ops.BCQGather) -> Shape:
    rows = sum(integers(node.input_clusters)[1::2])
    columns = node.input_hidden_size or product((of_rank(node.input_binary, 2)[1], 32))
    return with_dim((rows, columns), ops.normalized_axis(node.axis, 2), *node.indices.shape)


@rules.register(ops.EmbeddingLookup)
def embedding_lookup(node: ops.EmbeddingLookup) -> Shape:
    return *node.indices.shape, *of_min_rank(node.input, 1)[1:]


@rules.register(ops.ArgExtreme)
def arg_extreme(node: ops.ArgExtreme) -> Shape:
    return with_dim(node.input.shape, ops.normalized_axis(integer(node.axis), node.input.rank))


@rules.register(ops.TopKV2)
def top_k(node: ops.TopKV2) -> Shape:
    *outer, length = of_min_rank(node.input, 1)
    k = integer(node.k)
    expect(length is None or k <= length, f"a dimension of {length} has no {k} elements")
    return *outer, k


@rules.register(ops.Unique)
def unique(node: ops.Unique) -> list[Shape | None]:
    return [None, node.input.shape]


@rules.register(ops.NonMaxSuppression)
def non_max_suppression(node: ops.NonMaxSuppression) -> list[Shape]:
    selected: Shape = (integer(node.max_output_size),)
    return [*[selected] * (node.result_count - 1), ()]


@rules.register(ops.SegmentSum)
def segment_sum(node: ops.SegmentSum) -> Shape:
    return max(integers(node.segment_ids), default=-1) + 1, *of_min_rank(node.input, 1)[1:]


@rules.register(ops.UnsortedSegment)
def unsorted_segment(node: ops.UnsortedSegment) -> Shape:
    rank = node.segment_ids.rank
    return integer(node.num_segments), *of_min_rank(node.input, rank)[rank:]
