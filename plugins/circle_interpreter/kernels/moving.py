"""Kernels that reshape, cut, join, pad and create tensors."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Array, DType, Node, OpTable, Value, ops
from circle_inference.api import slice_ranges, strided_slice_axes

from ..hookspecs import Kernel
from ..limits import TOO_LARGE

kernels: OpTable[Kernel] = OpTable()


def ints(array: Array) -> list[int]:
    """The elements of an operand that holds axes or sizes."""
    return list(map(int, array.ravel().tolist()))


def affordable(shape: list[int], like: Array) -> list[int]:
    """A shape that was computed from data, unless it is absurd."""
    if math.prod(shape) * like.itemsize > MAX_COMPUTED_BYTES:
        raise ValueError(f"a result of shape {shape} is {TOO_LARGE}")
    return shape


@kernels.register(ops.Reshape)
def reshape(node: ops.Reshape, x: Array, shape: Array | None = None) -> Array:
    if shape is not None and shape.ndim == 1:
        dims = ints(shape)
    elif node.new_shape not in ((), (0,)):  # old converters write [0] for a scalar
        dims = list(node.new_shape)
    else:
        dims = list(node.result.shape_signature)
    if x.size and 0 in dims:  # to ONE, a zero keeps the input's dimension
        dims = [dim or x.shape[axis] for axis, dim in enumerate(dims)]
    return x.reshape(dims)


@kernels.register(ops.Squeeze)
def squeeze(node: ops.Squeeze, x: Array) -> Array:
    axes = {ops.normalized_axis(axis, x.ndim) for axis in node.squeeze_dims}
    return x.squeeze(tuple(axes) or None)


@kernels.register(ops.ExpandDims)
def expand_dims(node: ops.ExpandDims, x: Array, axis: Array) -> Array:
    return np.expand_dims(x, axis.item())


@kernels.register(ops.Transpose)
def transpose(node: ops.Transpose, x: Array, perm: Array) -> Array:
    return x.transpose(ints(perm))


@kernels.register(ops.Slice, ops.StridedSlice)
def cut(node: Any, x: Array, *bounds: Array) -> Any:
    numbers = [tuple(ints(bound)) for bound in bounds]
    return x[_index(node.__class__, tuple(node.options.items()), x.shape, *numbers)]


@functools.lru_cache(maxsize=1024)
def _index(
    operator: type[Node],
    options: tuple[tuple[str, Any], ...],
    shape: tuple[int, ...],
    *bounds: tuple[int, ...],
) -> Any:
    """The numpy index of a slice, by the rules of inference for one whose bounds are constant."""
    constants = [
        Value.constant(numbers, DType.INT64, name)
        for numbers, name in zip(bounds, list(operator.declared_operands)[1:], strict=True)
    ]
    node: Any = operator([Value(DType.FLOAT32, shape), *constants], **dict(options))
    axes = slice_ranges(node) if operator is ops.Slice else strided_slice_axes(node)
    return tuple(axis.pick for axis in axes)


@kernels.register(ops.Split)
def split(node: ops.Split, axis: Array, x: Array) -> list[Array]:
    return np.split(x, node.num_splits, axis.item())


@kernels.register(ops.SplitV)
def split_by_sizes(node: Node, x: Array, sizes: Array, axis: Array) -> list[Array]:
    length = x.shape[axis.item()]
    rest = length - sum(size for size in ints(sizes) if size >= 0)
    ends = np.cumsum([rest if size < 0 else size for size in ints(sizes)])
    if rest < 0 or ends[-1] != length:
        raise ValueError(f"the sizes {ints(sizes)} don't add up to {length}")
    return np.split(x, ends[:-1], axis.item())


@kernels.register(ops.Unpack)
def unpack(node: ops.Unpack, x: Array) -> list[Array]:
    return list(np.moveaxis(x, node.axis, 0))


@kernels.register(ops.Concatenation)
def concatenation(node: ops.Concatenation, *parts: Array) -> Array:
    return np.concatenate([np.atleast_1d(part) for part in parts], node.axis)


@kernels.register(ops.Pack)
def pack(node: ops.Pack, *parts: Array) -> Array:
    return np.stack(parts, node.axis)


@kernels.register(ops.Tile)
def tile(node: ops.Tile, x: Array, multiples: Array) -> Array:
    affordable([*x.shape, *ints(multiples)], x)
    return np.tile(x, ints(multiples))


@kernels.register(ops.BroadcastTo)
def broadcast_to(node: Node, x: Array, shape: Array) -> Array:
    return np.broadcast_to(x, affordable(ints(shape), x))


@kernels.register(ops.Fill)
def fill(node: ops.Fill, shape: Array, element: Array) -> Array:
    return broadcast_to(node, element.reshape(()), shape)


@kernels.register(ops.ReverseV2)
def reverse(node: ops.ReverseV2, x: Array, axes: Array) -> Array:
    return np.flip(x, tuple(ints(axes)))


def _borders(x: Array, paddings: Array) -> tuple[list[list[int]], list[int]]:
    """What is added before and after each axis, and the shape that results."""
    borders = paddings.reshape(x.ndim, 2)
    if (borders < 0).any():
        raise ValueError("a padding is negative")
    return borders.tolist(), affordable(ints(borders.sum(1) + x.shape), x)


@kernels.register(ops.Pad, ops.PadV2)
def pad(node: Node, x: Array, paddings: Array, element: Array | None = None) -> Array:
    borders, shape = _borders(x, paddings)
    padded = np.full(shape, 0 if element is None else element.item(), x.dtype)
    inside = zip(borders, x.shape, strict=True)
    padded[tuple(slice(before, before + length) for (before, _), length in inside)] = x
    return padded


@kernels.register(ops.MirrorPad)
def mirror_pad(node: ops.MirrorPad, x: Array, paddings: Array) -> Array:
    borders, _ = _borders(x, paddings)
    return np.pad(x, borders, "reflect" if node.mode is ops.MirrorPadMode.REFLECT else "symmetric")


@kernels.register(ops.DepthToSpace)
def depth_to_space(node: ops.DepthToSpace, x: Array) -> Array:
    batch, height, width, channels = x.shape
    block, depth = node.block_size, channels // node.block_size**2
    blocks = x.reshape(batch, height, width, block, block, depth).swapaxes(2, 3)
    return blocks.reshape(batch, height * block, width * block, depth)


@kernels.register(ops.SpaceToDepth)
def space_to_depth(node: ops.SpaceToDepth, x: Array) -> Array:
    batch, height, width, channels = x.shape
    block = node.block_size
    rows, columns = height // block, width // block
    blocks = x.reshape(batch, rows, block, columns, block, channels).swapaxes(2, 3)
    return blocks.reshape(batch, rows, columns, block * block * channels)


@kernels.register(ops.SpaceToBatchND)
def space_to_batch(node: Node, x: Array, block_shape: Array, paddings: Array) -> Array:
    blocks = ints(block_shape)
    x = pad(node, x, np.pad(paddings, [(1, x.ndim - 1 - len(blocks)), (0, 0)]))
    phases = [
        x[:, *map(slice, start, [None] * len(blocks), blocks)] for start in np.ndindex(*blocks)
    ]
    return np.concatenate(phases)


@kernels.register(ops.BatchToSpaceND)
def batch_to_space(node: Node, x: Array, block_shape: Array, crops: Array) -> Array:
    blocks = ints(block_shape)
    phases = np.split(x, math.prod(blocks))
    space = ints(block_shape * x.shape[1 : 1 + len(blocks)])
    whole = np.empty((len(phases[0]), *space, *x.shape[1 + len(blocks) :]), x.dtype)
    for start, phase in zip(np.ndindex(*blocks), phases, strict=True):
        whole[:, *map(slice, start, space, blocks)] = phase
    return whole[:, *map(slice, crops[:, 0], space - crops[:, 1])]


@kernels.register(ops.Bitcast)
def bitcast(node: ops.Bitcast, x: Array) -> Array:
    dtype = node.result.dtype.numpy
    shape = x.shape[:-1] if dtype.itemsize > x.itemsize else x.shape
    pieces = [-1] if dtype.itemsize < x.itemsize else []
    return x.ravel().view(dtype).reshape([*shape, *pieces])


@kernels.register(ops.Shape)
def shape_of(node: ops.Shape, x: Array) -> Array:
    return np.array(x.shape)


@kernels.register(ops.Rank)
def rank_of(node: ops.Rank, x: Array) -> Array:
    return np.array(x.ndim)


@kernels.register(ops.BroadcastArgs)
def broadcast_args(node: ops.BroadcastArgs, x: Array, y: Array) -> Array:
    return np.array(np.broadcast_shapes(ints(x), ints(y)))


@kernels.register(ops.Range)
def count(node: ops.Range, start: Array, limit: Array, delta: Array) -> Any:
    """Sums the steps one by one, as runtimes do, so that the rounding is theirs."""
    length = math.ceil(((limit - start) / delta).item())
    if length < 0:
        raise ValueError(f"steps of {delta} never lead from {start} to {limit}")
    steps = np.full(affordable([length], start), delta.item(), start.dtype)
    steps[:1] = start.item()
    return steps.cumsum(dtype=start.dtype)
