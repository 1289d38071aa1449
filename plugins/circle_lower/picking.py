"""Operators that pick known indices along their axes, as Gathers or as slices joined again."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from circle_core import Builder, Node, Pass, Value, ops, require
from circle_core.patterns import op

from .moving import Moving, ranges_of
from .shaping import consecutive_runs, reshaped, sliced

Picks = Mapping[int, Sequence[int]]
"""By axis, the index of the input's element for each of the result's."""

_FEW_SLICES = 3
"""As many as a MirrorPad of one element needs. One Gather is cheaper than any more."""
_MAX_SLICES = 32
"""Each Slice is an operator with a tensor of its own, so more would cost too much on a device."""
_MAX_PIECES = 256
"""The same for operands of the Concatenations, which may repeat a Slice and cost only a pointer."""


def _repeats(node: ops.Tile | ops.BroadcastTo) -> Picks:
    dims = enumerate(zip(_aligned_shape(node), node.result.static_shape, strict=True))
    return {axis: [*range(old)] * (new // old) for axis, (old, new) in dims}


def _mirrored(node: ops.MirrorPad) -> Picks:
    pad: Callable[..., Any] = np.pad
    dims = enumerate(zip(node.input.static_shape, node.paddings.data, strict=True))
    return {
        axis: pad(np.arange(length), borders, node.mode.name.lower()).tolist()
        for axis, (length, borders) in dims
    }


def _reversed(node: ops.ReverseV2) -> Picks:
    shape = node.input.static_shape
    return {axis % len(shape): range(shape[axis])[::-1] for axis in node.axis.ints}


def _nearest(node: ops.ResizeNearestNeighbor) -> Picks:
    picks = {}
    for axis in (1, 2):
        old, new = node.input.static_shape[axis], node.result.static_shape[axis]
        # In float32, as the kernels compute it.
        corners = node.align_corners and new > 1
        scale = np.float32(old - corners) / np.float32(new - corners)
        places = (np.arange(new, dtype=np.float32) + node.half_pixel_centers / 2) * scale
        nearest = np.floor(places.astype(float) + node.align_corners / 2)
        picks[axis] = nearest.clip(0, old - 1).astype(int).tolist()
    return picks


def _gathered(node: ops.Gather) -> Picks:
    indices, length = node.indices.ints, node.input.static_shape[node.axis]
    require(not node.batch_dims, "it has batch dimensions")
    require(all(0 <= index < length for index in indices), "an index is out of range")
    return {node.axis % node.input.rank: indices}


_PICKS: dict[type[Node], Callable[[Any], Picks]] = {
    ops.BroadcastTo: _repeats,
    ops.Tile: _repeats,
    ops.MirrorPad: _mirrored,
    ops.ReverseV2: _reversed,
    ops.ResizeNearestNeighbor: _nearest,
    ops.StridedSlice: lambda node: dict(enumerate(ranges_of(node))),
    ops.Gather: _gathered,
}


def _aligned_shape(node: ops.MovesData) -> tuple[int, ...]:
    missing = node.result.rank - node.input.rank if isinstance(node, ops.BroadcastTo) else 0
    return (1,) * missing + node.input.static_shape


def _fewest_slices(indices: Sequence[int], length: int) -> float:
    """How many Slices `PickWithSlices` needs for one axis; infinity if it cannot."""
    if factor := _repetition(indices, length):
        return 0 if factor <= _MAX_PIECES else math.inf
    runs = consecutive_runs(indices)
    return len(set(runs) - {range(length)}) if len(runs) <= _MAX_PIECES else math.inf


def _repetition(indices: Sequence[int], length: int) -> int:
    """How often each element comes in a row, as in 0, 0, 1, 1, 2, 2; else 0."""
    factor = len(indices) // length
    return factor if np.array_equal(indices, np.arange(length).repeat(factor)) else 0


class Picking(Moving):
    def spell(self, build: Builder, root: ops.MovesData) -> Value:
        require(root.result.size, "the result is empty")
        x = reshaped(build, root.input, shape := _aligned_shape(root))
        picks = {
            axis: indices
            for axis, indices in _PICKS[type(root)](root).items()
            if list(indices) != list(range(shape[axis]))
        }
        slices = (_fewest_slices(indices, shape[axis]) for axis, indices in picks.items())
        self.require_suitable(max(slices, default=0))
        for axis, indices in picks.items():
            x = self.pick(build, x, axis, indices)
        return x

    def require_suitable(self, slices: float) -> None:
        """Declines if the other spelling is better for an axis that takes so many slices."""
        raise NotImplementedError

    def pick(self, build: Builder, x: Value, axis: int, indices: Sequence[int]) -> Value:
        raise NotImplementedError


class PickWithGather(Picking):
    """reverse, mirror_pad, resize_nearest, tile, strided_slice  =  a gather along each axis"""

    name = "pick_with_gather"
    pattern = op(*(kind for kind in _PICKS if kind is not ops.Gather))()

    def require_suitable(self, slices: float) -> None:
        require(self.requested or slices > _FEW_SLICES, "a few slices do")

    def pick(self, build: Builder, x: Value, axis: int, indices: Sequence[int]) -> Value:
        return self.supported(build.gather(x, list(indices), axis=axis))


class PickWithSlices(Picking):
    """tile(x)  =  concatenation(x, x, ...), and likewise with slices of x for other operators

    Those are broadcast_to, mirror_pad, reverse, resize_nearest, strided_slice, and a gather of
    constant indices.
    """

    name = "pick_with_slices"
    pattern = op(*_PICKS)()

    def require_suitable(self, slices: float) -> None:
        require(slices <= _MAX_SLICES, "it would take too many operators")

    def pick(self, build: Builder, x: Value, axis: int, indices: Sequence[int]) -> Value:
        shape = x.static_shape
        if shape[axis] > 1 and (factor := _repetition(indices, shape[axis])):
            rows = reshaped(build, x, [math.prod(shape[: axis + 1]), math.prod(shape[axis + 1 :])])
            repeated = self.joined(build, [rows] * factor, 1)
            return reshaped(build, repeated, [*shape[:axis], len(indices), *shape[axis + 1 :]])
        runs = consecutive_runs(indices)
        pieces = {run: sliced(build, x, {axis: run}) for run in dict.fromkeys(runs)}
        return self.joined(build, [pieces[run] for run in runs], axis)


PASSES: list[type[Pass]] = [PickWithGather, PickWithSlices]
