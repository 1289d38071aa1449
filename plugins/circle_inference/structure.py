"""Shape rules of operators that reshape, pad, join and split."""

from __future__ import annotations

import functools

from circle_core import Dim, ModelError, NotStatic, OpTable, Shape, ShapeRule, Value, ops

from .dims import (
    broadcast,
    divided,
    expect,
    integer,
    integers,
    of_min_rank,
    of_rank,
    plus,
    product,
    unify,
    with_dim,
)

rules: OpTable[ShapeRule] = OpTable()


@rules.register(ops.Reshape)
def reshape(node: ops.Reshape) -> Shape:
    old, count = node.input.shape, product(node.input.shape)
    wanted = integers(node.shape) if node.shape else _shape_option(node, count)
    # In ONE a 0 copies the input's dimension, unless the tensor really is empty.
    dims = [
        old[axis] if dim == 0 and count != 0 and axis < len(old) else dim
        for axis, dim in enumerate(wanted)
    ]
    expect(dims.count(-1) <= 1, "the new shape has more than one -1")
    known = product(dim for dim in dims if dim != -1)
    if -1 in dims:
        dims[dims.index(-1)] = divided(count, known) if known else None
    elif count != known and None not in (count, known):
        raise ModelError(f"{node.input.type} cannot take the shape {list(wanted)}")
    return tuple(dims)


def _shape_option(node: ops.Reshape, count: Dim) -> tuple[int, ...]:
    if count == 1 and node.new_shape == (0,):  # how old converters spelt a scalar
        return ()
    if not node.new_shape and (count != 1 or node.result.has_rank):
        raise NotStatic("only the result says what the new shape is")
    return node.new_shape


@rules.register(ops.Squeeze)
def squeeze(node: ops.Squeeze) -> Shape:
    shape = node.input.shape
    axes = {ops.normalized_axis(axis, len(shape)) for axis in node.squeeze_dims}
    if not axes:
        if None in shape and node.result.has_rank:
            raise NotStatic("an unknown dimension goes if it turns out to be 1")
        return tuple(dim for dim in shape if dim != 1)
    expect(
        all(shape[axis] in (1, None) for axis in axes),
        f"it squeezes an axis of {node.input.type} that is not 1",
    )
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


@rules.register(ops.ExpandDims)
def expand_dims(node: ops.ExpandDims) -> Shape:
    shape, axis = node.input.shape, integer(node.axis)
    if not shape and axis not in (0, -1):
        raise NotStatic("old files don't tell a scalar from a tensor of unknown rank")
    axis = ops.normalized_axis(axis, len(shape) + 1)
    return (*shape[:axis], 1, *shape[axis:])


@rules.register(ops.Transpose)
def transpose(node: ops.Transpose) -> Shape:
    shape = node.input.shape
    perm = [ops.normalized_axis(axis, len(shape)) for axis in integers(node.perm, len(shape))]
    expect(len(set(perm)) == len(perm), f"{perm} is no permutation")
    return tuple(shape[axis] for axis in perm)


@rules.register(ops.Pad, ops.PadV2, ops.MirrorPad)
def pad(node: ops.Pad | ops.PadV2 | ops.MirrorPad) -> Shape:
    shape = node.input.shape
    return tuple(map(plus, shape, _pair_sums(node.paddings, len(shape))))


@rules.register(ops.Concatenation)
def concatenation(node: ops.Concatenation) -> Shape:
    shapes = [value.shape for value in node.inputs]
    axis = ops.normalized_axis(node.axis, len(shapes[0]))
    common = unify(
        *(with_dim(shape, axis, None) if axis < len(shape) else shape for shape in shapes)
    )
    return with_dim(common, axis, functools.reduce(plus, (shape[axis] for shape in shapes)))


@rules.register(ops.Pack)
def pack(node: ops.Pack) -> Shape:
    shape = unify(*(value.shape for value in node.inputs))
    axis = ops.normalized_axis(node.axis, len(shape) + 1)
    return (*shape[:axis], len(node.inputs), *shape[axis:])


@rules.register(ops.Unpack)
def unpack(node: ops.Unpack) -> Shape:
    shape, count = node.input.shape, len(node.results)
    axis = ops.normalized_axis(node.axis, len(shape))
    expect(shape[axis] in (None, count), f"a dimension of {shape[axis]} gives no {count} results")
    return with_dim(shape, axis)


@rules.register(ops.Split)
def split(node: ops.Split) -> Shape:
    shape, count = node.input.shape, node.num_splits
    expect(count == len(node.results), f"it has {len(node.results)} results, not {count}")
    axis = ops.normalized_axis(integer(node.axis), len(shape))
    return with_dim(shape, axis, divided(shape[axis], count))


@rules.register(ops.SplitV)
def split_v(node: ops.SplitV) -> list[Shape]:
    shape, sizes = node.input.shape, integers(node.sizes)
    axis = ops.normalized_axis(integer(node.axis), len(shape))
    rest = plus(shape[axis], -sum(size for size in sizes if size != -1))
    fits = sizes.count(-1) == 1 if -1 in sizes else not rest
    expect(fits, f"the sizes {list(sizes)} don't divide a dimension of {shape[axis]}")
    return [with_dim(shape, axis, rest if size == -1 else size) for size in sizes]


@rules.register(ops.BroadcastTo)
def broadcast_to(node: ops.BroadcastTo) -> Shape:
    wanted = integers(node.shape)
    return unify(wanted, broadcast(node.input.shape, wanted))


@rules.register(ops.Tile)
def tile(node: ops.Tile) -> Shape:
    shape = node.input.shape
    return tuple(map(product, zip(shape, integers(node.multiples, len(shape)), strict=True)))


@rules.register(ops.SpaceToDepth)
def space_to_depth(node: ops.SpaceToDepth) -> Shape:
    batch, height, width, channels = of_rank(node.input, 4)
    block = node.block_size
    return batch, divided(height, block), divided(width, block), product((channels, block, block))


@rules.register(ops.DepthToSpace)
def depth_to_space(node: ops.DepthToSpace) -> Shape:
    batch, height, width, channels = of_rank(node.input, 4)
    block = node.block_size
    depth = divided(divided(channels, block), block)
    return batch, product((height, block)), product((width, block)), depth


@rules.register(ops.SpaceToBatchND)
def space_to_batch(node: ops.SpaceToBatchND) -> Shape:
    blocks = integers(node.block_shape)
    batch, *dims = of_min_rank(node.input, 1 + len(blocks))
    borders = _pair_sums(node.paddings, len(blocks))
    space = map(divided, map(plus, dims, borders), blocks)
    return product((batch, *blocks)), *space, *dims[len(blocks) :]


@rules.register(ops.BatchToSpaceND)
def batch_to_space(node: ops.BatchToSpaceND) -> Shape:
    blocks = integers(node.block_shape)
    batch, *dims = of_min_rank(node.input, 1 + len(blocks))
    axes = zip(dims, blocks, _pair_sums(node.crops, len(blocks)), strict=False)
    space = (plus(product((dim, block)), -crop) for dim, block, crop in axes)
    return functools.reduce(divided, blocks, batch), *space, *dims[len(blocks) :]


@rules.register(ops.Bitcast)
def bitcast(node: ops.Bitcast) -> Shape:
    """The last axis holds the narrow elements that make up a wide one."""
    shape, before, after = node.input.shape, node.input.dtype.bits, node.result.dtype.bits
    expect(before and after, "it needs elements of a fixed width")
    if before >= after:
        return shape if before == after else (*shape, before // after)
    unify(shape[-1:], (after // before,))
    return shape[:-1]


def _pair_sums(borders: Value, count: int) -> list[int]:
    """For each of `count` axes, the sum of what comes before and after it."""
    amounts = integers(borders, 2 * count)
    return [before + after for before, after in zip(amounts[::2], amounts[1::2], strict=True)]
