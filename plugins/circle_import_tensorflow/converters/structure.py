"""Operators that make tensors, or move their elements."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from circle_core import Array, Builder, Declined, DType, Value, ops, require
from circle_importing.api import Converter, casts, files, indexing, layouts, shapes, sizes

_INT32 = np.dtype(np.int32)


def const(build: Builder, *, value: Array, dtype: np.dtype[Any] | None = None) -> Value:
    require(dtype is None or dtype == value.dtype, f"it is {dtype}, but holds {value.dtype}")
    return files.constant(value)


def variable(build: Builder, *inputs: Value, **attributes: object) -> NoReturn:
    raise Declined("the graph is not frozen: convert its variables to constants in TensorFlow")


def computed_condition(build: Builder, *inputs: Value, **attributes: object) -> NoReturn:
    raise Declined("only a condition that is a constant can be translated, and no loop")


def shape(build: Builder, x: Value, *, out_type: np.dtype[Any] = _INT32) -> Value:
    return casts.cast(build, build.shape(x), DType.of(out_type))


def size(build: Builder, x: Value, *, out_type: np.dtype[Any] = _INT32) -> Value:
    return build.reduce_prod(shape(build, x, out_type=out_type), [0])


def fill(build: Builder, dims: Value, element: Value, *, index_type: object = None) -> Value:
    return shapes.filled(build, sizes.entries(build, dims), element)


def filled_like(number: int) -> Converter:
    return lambda build, x: shapes.filled(
        build, sizes.lengths(build, x), build.constant(number, x.dtype)
    )


def reshape(build: Builder, x: Value, dims: Value) -> Value:
    return shapes.reshaped(build, x, sizes.entries(build, dims))


def squeeze(build: Builder, x: Value, *, squeeze_dims: Sequence[int] = ()) -> Value:
    """Without axes it drops all of length 1, which takes the whole shape to know."""
    axes = squeeze_dims or [axis for axis, dim in enumerate(x.static_shape) if dim == 1]
    return layouts.squeezed(build, x, axes)


def concat(build: Builder, axis: Value, *parts: Value) -> Value:
    return shapes.concatenated(build, parts, sizes.integer(axis))


def pack(build: Builder, *parts: Value, axis: int = 0) -> Value:
    return build.pack(*parts, axis=ops.normalized_axis(axis, parts[0].rank + 1))


def unpack(build: Builder, x: Value, *, num: int, axis: int = 0) -> Sequence[Value]:
    require(x.shape[axis] in (None, num), f"{x.type} has no {num} entries along axis {axis}")
    return build.node(ops.Unpack, x, num=num, axis=axis % x.rank).results


def split(build: Builder, axis: Value, x: Value, *, num_split: int) -> Sequence[Value]:
    return shapes.split(build, x, num_split, sizes.integer(axis))


def split_v(
    build: Builder, x: Value, lengths: Value, axis: Value, *, num_split: int
) -> Sequence[Value]:
    """One length may be -1, for what is left."""
    parts = sizes.entries(build, lengths)
    if -1 in parts:
        rest = sizes.length(build, x, sizes.integer(axis))
        for part in parts:
            rest = rest if part == -1 else sizes.combined(build, ops.Sub, rest, part)
        parts[parts.index(-1)] = rest
    return shapes.split_into(build, x, parts, sizes.integer(axis))


def slice_(build: Builder, x: Value, begin: Value, lengths: Value) -> Value:
    """A length of -1 goes to the end."""
    starts, counts = sizes.entries(build, begin), sizes.entries(build, lengths)
    result = build.slice(x, sizes.vector(build, starts), sizes.vector(build, counts))
    return shapes.hinted(result, (None if dim == -1 else dim for dim in sizes.static(counts)))


def strided_slice(
    build: Builder,
    x: Value,
    begin: Value,
    end: Value,
    strides: Value,
    *,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
) -> Value:
    """Each entry is one item of a numpy index. The masks say which are `...`, None or a number."""
    bounds = (sizes.entries(build, each, saturate=True) for each in (begin, end))
    entries = list(zip(*bounds, sizes.integers(strides), strict=True))
    axes_taken = sum(not (ellipsis_mask | new_axis_mask) >> n & 1 for n in range(len(entries)))
    require(axes_taken <= x.rank, f"it has more indices than {x.type} has axes")
    require(ellipsis_mask.bit_count() <= 1, "it has two ellipses")
    picks: dict[int, slice] = {}
    dropped: list[int] = []
    added: list[int] = []
    axis = 0
    for place, (start, stop, step) in enumerate(entries):
        bit = 1 << place
        if ellipsis_mask & bit:
            axis += x.rank - axes_taken
        elif new_axis_mask & bit:
            added.append(axis - len(dropped) + len(added))
        elif shrink_axis_mask & bit:
            picks[axis] = _one_entry(build, x, axis, start)
            dropped.append(axis)
            axis += 1
        else:
            first, last = None if begin_mask & bit else start, None if end_mask & bit else stop
            picks[axis] = slice(first, last, step)
            axis += 1
    kept = layouts.squeezed(build, shapes.sliced(build, x, picks), dropped)
    return layouts.unsqueezed(build, kept, added) if added else kept


def _one_entry(build: Builder, x: Value, axis: int, index: sizes.Length) -> slice:
    if isinstance(index, Value):
        index = indexing.from_start(build, index, sizes.length(build, x, axis))
        return slice(index, build.add(index, 1))
    return slice(index, index + 1 or None)


def _borders(build: Builder, x: Value, paddings: Value) -> shapes.Borders:
    require(paddings.shape == (x.rank, 2), f"paddings of {paddings.type} don't fit {x.type}")
    amounts = sizes.entries(build, paddings)
    require(
        all(isinstance(each, Value) or each >= 0 for each in amounts), "its padding is negative"
    )
    return list(zip(amounts[::2], amounts[1::2], strict=True))


def pad(build: Builder, x: Value, paddings: Value, fill: Value | float = 0) -> Value:
    return shapes.padded(build, x, _borders(build, x, paddings), fill)


def mirror_pad(build: Builder, x: Value, paddings: Value, *, mode: str) -> Value:
    return shapes.mirrored(build, x, _borders(build, x, paddings), ops.MirrorPadMode[mode])


def gather(
    build: Builder,
    x: Value,
    indices: Value,
    axis: Value | None = None,
    *,
    batch_dims: int = 0,
    validate_indices: bool = True,
) -> Value:
    place = ops.normalized_axis(sizes.integer(axis) if axis else 0, x.rank)
    shared = batch_dims + indices.rank * (batch_dims < 0)
    return build.gather(x, indices, axis=place, batch_dims=shared)


def gather_nd(build: Builder, x: Value, indices: Value, *, bad_indices_policy: str = "") -> Value:
    require(bad_indices_policy != "IGNORE", "it ignores bad indices")
    return build.gather_nd(x, indices)


def one_hot(
    build: Builder, indices: Value, depth: Value, on: Value, off: Value, *, axis: int = -1
) -> Value:
    (count,) = sizes.entries(build, depth)
    return indexing.one_hot(build, indices, count, on, off, axis)


def reverse(build: Builder, x: Value, axes: Value) -> Value:
    for axis in sizes.integers(axes):
        x = build.reverse_v2(x, [ops.normalized_axis(axis, x.rank)])
    return x


CONVERTERS: dict[str, Converter] = {
    **dict.fromkeys(["VarHandleOp", "Variable", "VariableV2"], variable),
    **dict.fromkeys(
        ["Enter", "Exit", "LoopCond", "Merge", "NextIteration", "Switch"], computed_condition
    ),
    "BroadcastTo": lambda build, x, dims: shapes.broadcast(build, x, sizes.entries(build, dims)),
    "Concat": concat,
    "ConcatV2": lambda build, *inputs: concat(build, inputs[-1], *inputs[:-1]),
    "Const": const,
    "ExpandDims": lambda build, x, axis: layouts.unsqueezed(build, x, [sizes.integer(axis)]),
    "Fill": fill,
    "Gather": gather,
    "GatherNd": gather_nd,
    "GatherV2": gather,
    "MirrorPad": mirror_pad,
    "OneHot": one_hot,
    "OnesLike": filled_like(1),
    "Pack": pack,
    "Pad": pad,
    "PadV2": pad,
    "Range": shapes.ranged,
    "Rank": lambda build, x: build.constant(x.rank),
    "Reshape": reshape,
    "ReverseV2": reverse,
    "Shape": shape,
    "Size": size,
    "Slice": slice_,
    "Split": split,
    "SplitV": split_v,
    "Squeeze": squeeze,
    "StridedSlice": strided_slice,
    "Tile": shapes.tiled,
    "Transpose": lambda build, x, perm: layouts.transposed(build, x, sizes.integers(perm)),
    "Unpack": unpack,
    "ZerosLike": filled_like(0),
}
