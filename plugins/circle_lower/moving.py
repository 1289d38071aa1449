"""Operators that view, cut, join and shuffle tensors, in terms of each other."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import Builder, DType, Node, Pass, Value, ops, require
from circle_core.patterns import (
    Concatenation,
    EmbeddingLookup,
    Pack,
    Slice,
    StridedSlice,
    Transpose,
    constant,
    op,
    var,
)
from circle_inference.api import sliced_axes

from .lowering import Lowering, require_one_grid
from .shaping import padded, permuted, reshaped, sliced, strided


def ranges_of(node: ops.Slice | ops.StridedSlice) -> list[range]:
    """The indices that it takes along each axis of its input."""
    require(node.result.size, "the result is empty")
    axes = sliced_axes(node)
    picks = [axis.pick for axis in axes if axis.pick is not None]
    taken = (
        range(length)[pick] for length, pick in zip(node.input.static_shape, picks, strict=True)
    )
    return [range(each, each + 1) if isinstance(each, int) else each for each in taken]


class Moving(Lowering):
    """A lowering that only moves elements, and so is exact in any type."""

    quantized = True

    def replace(self, build: Builder, root: Node) -> Sequence[Value]:
        require_one_grid(root)
        parts = self.spell(build, root)
        pairs = zip([parts] if isinstance(parts, Value) else parts, root.results, strict=True)
        return [reshaped(build, part, result.shape) for part, result in pairs]

    def spell(self, build: Builder, root: Any) -> Value | Sequence[Value]:
        """The elements of each result in order, whatever their shape."""
        raise NotImplementedError


class DecomposeView(Moving):
    """squeeze(x)  =  reshape(x), and likewise expand_dims"""

    name = "decompose_view"
    pattern = op(ops.Squeeze, ops.ExpandDims)()

    def spell(self, build: Builder, root: ops.View) -> Value:
        return root.input


class DecomposeSplit(Moving):
    """split(x)  =  a slice for each part, and likewise split_v and unpack"""

    name = "decompose_split"
    pattern = op(ops.Split, ops.SplitV, ops.Unpack)()

    def spell(self, build: Builder, root: ops.Split | ops.SplitV | ops.Unpack) -> list[Value]:
        if isinstance(root, ops.Unpack):
            axis, sizes = root.axis, [1] * root.num
        else:
            axis = root.axis.ints[0]
            sizes = [part.static_shape[axis] for part in root.results]
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        return [sliced(build, root.input, {axis: range(*span)}) for span in bounds]


class DecomposePack(Moving):
    """pack(x, y)  =  concatenation(reshape(x), reshape(y))"""

    name = "decompose_pack"
    pattern = Pack()

    def spell(self, build: Builder, root: ops.Pack) -> Value:
        axis, shape = root.axis % root.result.rank, root.inputs[0].shape
        parts = [reshaped(build, x, (*shape[:axis], 1, *shape[axis:])) for x in root.inputs]
        return self.joined(build, parts, axis)


class SplitLongConcatenation(Lowering):
    """concatenation(a, b, c, d)  =  concatenation(concatenation(a, b), concatenation(c, d))

    Each gets as many operands as the target takes.
    """

    name = "split_long_concatenation"
    quantized = True
    pattern = Concatenation()

    def replace(self, build: Builder, root: ops.Concatenation) -> Value:
        require_one_grid(root)
        whole = self.joined(build, root.inputs, root.axis)
        require(len(build.created) > 1, "the target takes that many operands")
        return whole


class StridedSliceToSlice(Moving):
    """strided_slice(x), with strides of 1  =  reshape(slice(x))"""

    name = "strided_slice_to_slice"
    pattern = StridedSlice()

    def spell(self, build: Builder, root: ops.StridedSlice) -> Value:
        ranges = ranges_of(root)
        require(all(each.step == 1 or len(each) == 1 for each in ranges), "it has strides")
        return sliced(build, root.input, dict(enumerate(ranges)))


class SliceToStridedSlice(Moving):
    """slice(x)  =  strided_slice(x)"""

    name = "slice_to_strided_slice"
    pattern = Slice()

    def spell(self, build: Builder, root: ops.Slice) -> Value:
        return self.supported(strided(build, root.input, ranges_of(root)))


class ResolveSliceMasks(Moving):
    """strided_slice(x), with an ellipsis, new axes or offsets  =  reshape(a plain one)"""

    name = "resolve_slice_masks"
    pattern = StridedSlice()

    def spell(self, build: Builder, root: ops.StridedSlice) -> Value:
        is_short = root.begin.size < root.input.rank
        is_masked = root.ellipsis_mask or root.new_axis_mask or root.shrink_axis_mask
        require(is_short or is_masked or root.offset, "it is plain")
        return strided(build, root.input, ranges_of(root))


class DecomposeBlocks(Moving):
    """depth_to_space, space_to_depth, batch_to_space, space_to_batch  =  reshapes and transposes"""

    name = "decompose_blocks"
    pattern = op(ops.DepthToSpace, ops.SpaceToDepth, ops.BatchToSpaceND, ops.SpaceToBatchND)()

    def spell(self, build: Builder, root: ops.MovesData) -> Value:
        if isinstance(root, ops.DepthToSpace):
            return depth_to_space(build, root.input, root.block_size, root.block_size)
        if isinstance(root, ops.SpaceToDepth):
            batch, height, width, _ = root.result.static_shape
            row = root.block_size * root.input.static_shape[3]
            return permuted(
                build, root.input, [batch * height, root.block_size, width, row], [0, 2, 1, 3]
            )
        if isinstance(root, ops.SpaceToBatchND):
            return _space_to_batch(build, root)
        assert isinstance(root, ops.BatchToSpaceND)
        return _batch_to_space(build, root)


def depth_to_space(build: Builder, x: Value, rows: int, columns: int) -> Value:
    """Spreads each pixel's channels over a block of that many rows and columns."""
    batch, height, width, depth = x.static_shape
    spread = permuted(build, x, [batch * height, width, rows, depth // rows], [0, 2, 1, 3])
    return reshaped(
        build, spread, [batch, height * rows, width * columns, depth // rows // columns]
    )


def _space_to_batch(build: Builder, node: ops.SpaceToBatchND) -> Value:
    x, blocks = padded(build, node.input, node.paddings.data.tolist()), node.block_shape.ints
    count = len(blocks)
    lengths, rest = node.result.static_shape[1 : 1 + count], x.static_shape[1 + count :]
    dims = [
        x.static_shape[0],
        *itertools.chain(*zip(lengths, blocks, strict=True)),
        math.prod(rest),
    ]
    block_axes, length_axes = range(2, 2 * count + 1, 2), range(1, 2 * count, 2)
    return permuted(build, x, dims, [*block_axes, 0, *length_axes, len(dims) - 1])


def _batch_to_space(build: Builder, node: ops.BatchToSpaceND) -> Value:
    x, blocks, shape = node.input, node.block_shape.ints, node.result.static_shape
    count = len(blocks)
    lengths, rest = x.static_shape[1 : 1 + count], x.static_shape[1 + count :]
    dims = [*blocks, shape[0], *lengths, math.prod(rest)]
    interleaved = [axis for block in range(count) for axis in (count + 1 + block, block)]
    whole = permuted(build, x, dims, [count, *interleaved, len(dims) - 1])
    whole = reshaped(build, whole, [shape[0], *np.multiply(lengths, blocks).tolist(), *rest])
    crops = enumerate(node.crops.data[:, 0].tolist(), 1)
    return sliced(build, whole, {axis: range(crop, crop + shape[axis]) for axis, crop in crops})


class EmbeddingLookupToGather(Moving):
    """embedding_lookup(indices, table)  =  gather(table, indices)"""

    name = "embedding_lookup_to_gather"
    pattern = EmbeddingLookup()

    def spell(self, build: Builder, root: ops.EmbeddingLookup) -> Value:
        return build.gather(root.input, root.indices, axis=0)


class NormalizeIndices(Lowering):
    """Constant indices of a Gather become int32, and a Transpose's axes count from the front."""

    name = "normalize_indices"
    quantized = True
    pattern = op(ops.Gather, ops.GatherNd)(
        var(), constant("indices").where(lambda value: value.dtype is DType.INT64)
    ) | Transpose(var(), constant("indices").where(lambda value: np.any(value.data < 0)))

    def replace(self, build: Builder, root: ops.MovesData, indices: Value) -> Value:
        is_perm = isinstance(root, ops.Transpose)
        plain = build.constant(indices.data % root.input.rank if is_perm else indices.data)
        require(plain.dtype is DType.INT32, "they don't fit int32")
        return build.like(root, root.input, plain)


PASSES: list[type[Pass]] = [
    NormalizeIndices, SplitLongConcatenation, DecomposeView, DecomposeSplit, DecomposePack,
    StridedSliceToSlice, SliceToStridedSlice, ResolveSliceMasks, DecomposeBlocks,
    EmbeddingLookupToGather,
]  # fmt: skip
