"""Shape rules of operators that reshape, pad, join and split."""

from __future__ import annotations

import functools

from circle_core import OpTable, Shape, ShapeRule, ops

from .dims import divided, expect, integers, plus, product, unify, with_dim

rules: OpTable[ShapeRule] = OpTable()


@rules.register(ops.Reshape)
def reshape(node: ops.Reshape) -> Shape:
    wanted = integers(node.shape) if node.shape else node.new_shape
    old, count = node.input.shape, product(node.input.shape)
    # In ONE a 0 copies the input's dimension, unless the tensor really is empty.
    dims = [
        old[axis] if dim == 0 and count != 0 and axis < len(old) else dim
        for axis, dim in enumerate(wanted)
    ]
    expect(dims.count(-1) <= 1, "the new shape has more than one -1")
    known = product(dim for dim in dims if dim != -1)
    if -1 in dims:
        dims[dims.index(-1)] = divided(count, known) if known else None
    elif count is not None and known is not None:
        expect(count == known, f"{node.input.type} cannot take the shape {list(wanted)}")
    return tuple(dims)


@rules.register(ops.Squeeze)
def squeeze(node: ops.Squeeze) -> Shape:
    shape = node.input.shape
    axes = {ops.normalized_axis(axis, len(shape)) for axis in node.squeeze_dims}
    if not axes:
        return tuple(dim for dim in shape if dim != 1)
    expect(
        all(shape[axis] in (1, None) for axis in axes),
        f"it squeezes an axis of {node.input.type} that is not 1",
    )
    return tuple(dim for axis, dim in enumerate(shape) if axis not in axes)


@rules.register(ops.ExpandDims)
def expand_dims(node: ops.ExpandDims) -> Shape:
    shape = node.input.shape
    axis = ops.normalized_axis(integers(node.axis, 1)[0], len(shape) + 1)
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
    amounts = integers(node.paddings, 2 * len(shape))
    return tuple(
        plus(dim, amounts[2 * axis] + amounts[2 * axis + 1]) for axis, dim in enumerate(shape)
    )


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
    return with_dim(node.input.shape, ops.normalized_axis(node.axis, node.input.rank))


@rules.register(ops.Split)
def split(node: ops.Split) -> Shape:
    shape = node.input.shape
    axis = ops.normalized_axis(integers(node.axis, 1)[0], len(shape))
    return with_dim(shape, axis, divided(shape[axis], node.num_splits))


@rules.register(ops.SplitV)
def split_v(node: ops.SplitV) -> list[Shape]:
    shape, sizes = node.input.shape, integers(node.sizes)
    axis = ops.normalized_axis(integers(node.axis, 1)[0], len(shape))
    rest = plus(shape[axis], -sum(size for size in sizes if size != -1))
    return [with_dim(shape, axis, rest if size == -1 else size) for size in sizes]


@rules.register(ops.BroadcastTo)
def broadcast_to(node: ops.BroadcastTo) -> Shape:
    return integers(node.shape)


@rules.register(ops.Tile)
def tile(node: ops.Tile) -> Shape:
    shape = node.input.shape
    return tuple(map(product, zip(shape, integers(node.multiples, len(shape)), strict=True)))
