"""Operators that reshape, cut, join and pad."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, NotStatic, Value, ops, require
from circle_importing.api import (
    Converter,
    OperationBuilder,
    casts,
    elementwise,
    layouts,
    shapes,
    sizes,
)

Numbers = Value | Sequence[int]


def reshape(build: Builder, x: Value, shape: Numbers, *, allowzero: int = 0) -> Value:
    """A 0 copies the input's dimension. What is computed from lengths is taken as it is."""
    dims = sizes.entries(build, shape)
    is_data = isinstance(shape, Value) and not casts.is_from_lengths(build, shape)
    for axis, dim in enumerate([] if allowzero else dims[: x.rank]):
        if dim == 0:
            dims[axis] = sizes.length(build, x, axis)
        elif is_data and isinstance(dim, Value):
            dims[axis] = build.select_v2(build.equal(dim, 0), sizes.length(build, x, axis), dim)
    return shapes.reshaped(build, x, dims)


def flatten(build: Builder, x: Value, *, axis: int = 1) -> Value:
    require(-x.rank <= axis <= x.rank, f"{x.type} has no axis {axis}")
    dims = sizes.lengths(build, x)
    rows, columns = sizes.product(build, dims[:axis]), sizes.product(build, dims[axis:])
    return shapes.reshaped(build, x, [rows, columns])


def squeeze(build: Builder, x: Value, axes: Numbers | None = None) -> Value:
    if axes is None:
        axes = [axis for axis, dim in enumerate(x.static_shape) if dim == 1]
    return layouts.squeezed(build, x, sizes.integers(axes))


def unsqueeze(build: Builder, x: Value, axes: Numbers) -> Value:
    return layouts.unsqueezed(build, x, sizes.integers(axes))


def transpose(build: Builder, x: Value, *, perm: Sequence[int] = ()) -> Value:
    return layouts.transposed(build, x, perm or range(x.rank)[::-1])


def expand(build: Builder, x: Value, shape: Value) -> Value:
    """Unlike numpy's broadcast_to, a 1 in `shape` keeps the input's dimension."""
    wanted = sizes.entries(build, shape)
    x = layouts.unsqueezed(build, x, range(len(wanted) - x.rank))
    dims = sizes.lengths(build, x)
    for axis, dim in enumerate(wanted, x.rank - len(wanted)):
        if dims[axis] == 1 or (isinstance(dim, int) and dim != 1):
            dims[axis] = dim
        elif x.shape[axis] is None and dim != 1:
            dims[axis] = build.select_v2(build.equal(dim, 1), dims[axis], dim)
    return shapes.broadcast(build, x, dims)


def concat(build: Builder, *parts: Value, axis: int) -> Value:
    return shapes.concatenated(build, parts, axis)


def split(
    build: OperationBuilder,
    x: Value,
    split: Numbers | None = None,
    *,
    axis: int = 0,
    num_outputs: int = 0,
) -> Sequence[Value]:
    axis, count = ops.normalized_axis(axis, x.rank), len(build.operation.outputs)
    if split is not None:
        parts = sizes.entries(build, split)
    elif not num_outputs:
        return shapes.split(build, x, count, axis)
    else:
        whole = sizes.length(build, x, axis)
        part = sizes.combined(
            build, ops.FloorDiv, sizes.combined(build, ops.Add, whole, count - 1), count
        )
        parts = [
            *[part] * (count - 1),
            sizes.combined(build, ops.Sub, whole, sizes.product(build, [part, count - 1])),
        ]
    require(len(parts) == count, f"it has {len(parts)} sizes for {count} outputs")
    return shapes.split_into(build, x, parts, axis)


def slice_(
    build: Builder,
    x: Value,
    starts: Numbers,
    ends: Numbers,
    axes: Numbers | None = None,
    steps: Value | None = None,
) -> Value:
    first, last = (sizes.entries(build, bounds, saturate=True) for bounds in (starts, ends))
    chosen, strides = (
        sizes.integers(axes) or range(len(first)),
        sizes.integers(steps) or [1] * len(first),
    )
    picks = dict(zip(chosen, map(slice, first, last, strides), strict=True))
    for axis, pick in picks.items():
        if pick.step < 0:
            picks[axis] = _backwards(build, pick, sizes.length(build, x, axis))
    return shapes.sliced(build, x, picks)


def _backwards(build: Builder, pick: slice, length: sizes.Length) -> slice:
    """Unlike in numpy, a start before the axis is its first element, and the greatest stop its end."""
    start = pick.start
    if isinstance(start, Value) or start < -1:
        start = sizes.combined(build, ops.Maximum, start, sizes.combined(build, ops.Sub, 0, length))
    return slice(start, None if pick.stop == casts.INT32_MAX else pick.stop, pick.step)


def pad(
    build: Builder,
    x: Value,
    pads: Numbers,
    value: Value | float | None = None,
    axes: Value | None = None,
    *,
    mode: str = "constant",
) -> Value:
    amounts, padded_axes = sizes.entries(build, pads), sizes.integers(axes) or range(x.rank)
    borders: list[tuple[sizes.Length, sizes.Length]] = [(0, 0)] * x.rank
    half = len(amounts) // 2
    for axis, before, after in zip(padded_axes, amounts[:half], amounts[half:], strict=True):
        borders[axis] = before, after
    if mode == "constant":
        return shapes.padded(build, x, borders, value or 0)
    if mode == "reflect":
        return shapes.mirrored(build, x, borders, ops.MirrorPadMode.REFLECT)
    require(mode in ("edge", "wrap"), f"there is no mode {mode!r}")
    x = shapes.cropped(build, x, borders)
    for axis, (before, after) in enumerate(shapes.without_crops(build, borders)):
        if (before, after) != (0, 0):
            count = sizes.length(build, x, axis)
            total = sizes.combined(
                build, ops.Add, sizes.combined(build, ops.Add, before, after), count
            )
            places = build.sub(shapes.iota(build, total), before)
            if mode == "wrap":
                places = build.floor_mod(places, count)
            else:
                places = elementwise.clipped(
                    build, places, 0, sizes.combined(build, ops.Sub, count, 1)
                )
            x = build.gather(x, places, axis=axis)
    return x


def depth_to_space(build: Builder, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    image = layouts.channels_last(build, x)
    if _has_channels_outermost(mode):
        image = _interleaved(build, image, [-1, blocksize**2])
    return layouts.channels_first(build, build.depth_to_space(image, block_size=blocksize))


def space_to_depth(build: Builder, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    image = build.space_to_depth(layouts.channels_last(build, x), block_size=blocksize)
    if _has_channels_outermost(mode):
        image = _interleaved(build, image, [blocksize**2, -1])
    return layouts.channels_first(build, image)


def _has_channels_outermost(mode: str) -> bool:
    require(mode in ("DCR", "CRD"), f"there is no mode {mode!r}")
    return mode == "CRD"


def _interleaved(build: Builder, image: Value, groups: Sequence[int]) -> Value:
    """Transposes the channels as a matrix of that shape."""
    if (channels := image.shape[-1]) is None:
        raise NotStatic("its number of channels is not static")
    order = layouts.transposed(
        build, shapes.reshaped(build, shapes.iota(build, channels), groups), [1, 0]
    )
    return build.gather(image, order.data.ravel(), axis=3)


def reverse_sequence(
    build: Builder, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    return build.reverse_sequence(x, lengths, seq_dim=time_axis, batch_dim=batch_axis)


CONVERTERS: dict[str, Converter] = {
    "Concat": concat,
    "DepthToSpace": depth_to_space,
    "Expand": expand,
    "Flatten": flatten,
    "Pad": pad,
    "Reshape": reshape,
    "ReverseSequence": reverse_sequence,
    "Slice": slice_,
    "SpaceToDepth": space_to_depth,
    "Split": split,
    "Squeeze": squeeze,
    "Tile": shapes.tiled,
    "Transpose": transpose,
    "Unsqueeze": unsqueeze,
}
