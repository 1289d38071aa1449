"""What Slice and StridedSlice take from each axis, with masks and negative numbers resolved."""

from __future__ import annotations

from typing import NamedTuple

from circle_core import Dim, ModelError, ops

from .dims import expect, integers


class SlicedAxis(NamedTuple):
    """What happens at one position of a numpy-style index.

    Attributes:
        pick: A slice of an input axis; an integer, which drops the axis; or None, a new axis.
        length: That input axis's dimension.
    """

    pick: slice | int | None
    length: Dim = 1

    @property
    def is_whole(self) -> bool:
        """Whether every element is kept, in order."""
        if not isinstance(self.pick, slice):
            return self.length == 1
        if self.length is None:
            return (
                self.pick.start in (None, 0)
                and self.pick.stop is None
                and self.pick.step in (None, 1)
            )
        return range(self.length)[self.pick] == range(self.length)

    @property
    def dims(self) -> tuple[Dim, ...]:
        """What it adds to the result's shape."""
        if not isinstance(self.pick, slice):
            return (1,) if self.pick is None else ()
        return (None if self.length is None else len(range(self.length)[self.pick]),)


def strided_slice_axes(node: ops.StridedSlice) -> list[SlicedAxis]:
    """The index that the node amounts to. Raises `NotStatic` if its bounds are computed."""
    begins = integers(node.begin)
    ends, strides = integers(node.end, len(begins)), integers(node.strides, len(begins))
    expect(0 not in strides, "a stride is 0")
    expect(node.ellipsis_mask & node.ellipsis_mask - 1 == 0, "it has more than one ellipsis")
    lengths = list(node.input.shape)
    axes = []
    for place, (begin, end, stride) in enumerate(zip(begins, ends, strides, strict=True)):
        bit = 1 << place
        if node.ellipsis_mask & bit:
            later = sum(
                not node.new_axis_mask >> rest & 1 for rest in range(place + 1, len(begins))
            )
            axes += [SlicedAxis(slice(None), lengths.pop(0)) for _ in range(len(lengths) - later)]
        elif node.new_axis_mask & bit:
            axes.append(SlicedAxis(None))
        else:
            expect(lengths, f"it slices more axes than {node.input.type} has")
            start = None if node.begin_mask & bit else begin
            stop = _offset_stop(start, end, stride) if node.offset else end
            stop = None if node.end_mask & bit else stop
            pick = (start or 0) if node.shrink_axis_mask & bit else slice(start, stop, stride)
            length = lengths.pop(0)
            if isinstance(pick, int) and length is not None and not -length <= pick < length:
                raise ModelError(f"a dimension of {length} has no index {pick}")
            axes.append(SlicedAxis(pick, length))
    return axes + [SlicedAxis(slice(None), length) for length in lengths]


def _offset_stop(start: int | None, offset: int, stride: int) -> int | None:
    """`start + offset`, counted from the same end of the axis as `start`."""
    if start is None:
        start = 0 if stride > 0 else -1
    stop = start + offset
    if (stop < 0) == (start < 0):
        return stop
    return None if (offset < 0) == (stride < 0) else start  # it has passed that end


def slice_ranges(node: ops.Slice) -> list[SlicedAxis]:
    """The index that the node amounts to. Raises `NotStatic` if its bounds are computed."""
    shape = node.input.shape
    axes = []
    bounds = integers(node.begin, len(shape)), integers(node.size, len(shape))
    for begin, size, length in zip(*bounds, shape, strict=True):
        if begin < 0 and length is not None:  # ONE takes this, though LiteRT doesn't
            begin += length
        fits = begin >= 0 and size >= -1 and (length is None or begin + max(size, 0) <= length)
        expect(fits, f"{size} elements from {begin} on don't fit a dimension of {length}")
        axes.append(SlicedAxis(slice(begin, None if size == -1 else begin + size), length))
    return axes


def sliced_axes(node: ops.Slice | ops.StridedSlice) -> list[SlicedAxis]:
    """`slice_ranges` or `strided_slice_axes`, whichever fits the node."""
    return slice_ranges(node) if isinstance(node, ops.Slice) else strided_slice_axes(node)
