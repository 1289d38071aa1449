"""How each operator's axes, paddings and bounds follow its data into another order of axes."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from circle_core import Declined, Node, OpTable, Value, ops, require
from circle_inference.api import SlicedAxis, strided_slice_axes

from .moves import frame_of

Sources = tuple[int | None, ...]
"""For each new axis the old one, or None for a new axis of length 1. Such an axis may also go."""
Changes = dict[str, Any]

RULES: OpTable[Callable[[Any, Sources], Changes]] = OpTable()
"""The operands and options that change in an operator whose data take these axes."""

_HEIGHT_AND_WIDTH_SWAPPED = 0, 2, 1, 3


def changes_for(node: Node, sources: Sources) -> Changes:
    rule = RULES.find(node)
    if rule is None:
        raise Declined("the operator depends on its layout")
    return rule(node, sources)


def missing_axes(node: Node) -> tuple[int, ...]:
    """The axes of the node's frame that its results lack, or for a Pack its operands."""
    rank = len(frame_of(node))
    if isinstance(node, ops.Reduction) and not node.keep_dims:
        return node.axes
    if isinstance(node, ops.Pack | ops.Unpack):
        return (node.axis % rank,)
    if isinstance(node, ops.Gather) and not node.indices.rank:
        return (node.axis % rank,)
    if isinstance(node, ops.ArgExtreme):
        return (node.axis.ints[0] % rank,)
    if isinstance(node, ops.StridedSlice) and node.shrink_axis_mask:
        picks = (axis.pick for axis in strided_slice_axes(node))
        return tuple(axis for axis, pick in enumerate(picks) if isinstance(pick, int))
    return ()


def _new_axis(node: Node, axis: int, sources: Sources) -> int:
    axis = ops.normalized_axis(axis, len(frame_of(node)))
    require(axis in sources, "an axis that it works along would go")
    return sources.index(axis)


def _reordered(node: Node, rows: Value, sources: Sources, neutral: int) -> Value:
    """A constant that has an entry for each axis. A new axis gets the `neutral` one."""
    require(rows.shape[:1] == (len(frame_of(node)),), "it says nothing of some axes")
    spare = np.full_like(rows.data[0], neutral)
    return Value.constant([spare if old is None else rows.data[old] for old in sources], rows.dtype)


def _mask(flags: Iterable[bool]) -> int:
    return sum(flag << place for place, flag in enumerate(flags))


@RULES.register(ops.Elementwise)
def _nothing(node: Node, sources: Sources) -> Changes:
    return {}


@RULES.register(ops.Softmax, ops.LogSoftmax, ops.L2Normalization)
def _along_last_axis(node: Node, sources: Sources) -> Changes:
    require(sources[-1:] == (node.result.rank - 1,), "the last axis would move")
    return {}


@RULES.register(ops.Concatenation, ops.Pack, ops.Unpack)
def _axis_option(node: ops.Concatenation | ops.Pack | ops.Unpack, sources: Sources) -> Changes:
    require(not isinstance(node, ops.Pack) or len(node.inputs) > 1, "it is a view")
    return {"axis": _new_axis(node, node.axis, sources)}


@RULES.register(ops.Gather)
def _gathered_axis(node: ops.Gather, sources: Sources) -> Changes:
    require(node.indices.rank <= 1 and not node.batch_dims, "the indices bring axes of their own")
    require(node.indices.is_constant and not node.input.is_stored, "it looks up a table")
    return {"axis": _new_axis(node, node.axis, sources)}


@RULES.register(ops.Split, ops.SplitV, ops.ArgExtreme, ops.Cumsum, ops.ReverseV2)
def _axis_operand(node: Any, sources: Sources) -> Changes:
    require(not isinstance(node, ops.SplitV) or node.sizes.is_constant, "the sizes are computed")
    require(node.axis.size == 1, "it works along several axes")
    axis = _new_axis(node, node.axis.ints[0], sources)
    return {"axis": Value.constant(np.full(node.axis.static_shape, axis), node.axis.dtype)}


@RULES.register(ops.Reduction)
def _reduced_axes(node: ops.Reduction, sources: Sources) -> Changes:
    return {"axis": np.array(sorted(_new_axis(node, old, sources) for old in node.axes), np.int32)}


@RULES.register(ops.Pad, ops.PadV2, ops.MirrorPad)
def _paddings(node: ops.Pad | ops.PadV2 | ops.MirrorPad, sources: Sources) -> Changes:
    return {"paddings": _reordered(node, node.paddings, sources, neutral=0)}


@RULES.register(ops.Tile)
def _multiples(node: ops.Tile, sources: Sources) -> Changes:
    return {"multiples": _reordered(node, node.multiples, sources, neutral=1)}


@RULES.register(ops.Slice)
def _box(node: ops.Slice, sources: Sources) -> Changes:
    return {
        "begin": _reordered(node, node.begin, sources, neutral=0),
        "size": _reordered(node, node.size, sources, neutral=1),
    }


@RULES.register(ops.StridedSlice)
def _ranges(node: ops.StridedSlice, sources: Sources) -> Changes:
    require(not node.new_axis_mask, "it adds axes")
    require(set(missing_axes(node)) <= set(sources), "an axis that it picks from would go")
    old_axes, unit = strided_slice_axes(node), SlicedAxis(slice(None))
    is_view = node.shrink_axis_mask and all(axis.is_whole for axis in old_axes)
    require(not is_view, "it is a view")
    picks = [(unit if old is None else old_axes[old]).pick for old in sources]
    spans = [slice(pick, pick + 1) if isinstance(pick, int) else pick for pick in picks]
    bounds = [(span.start, span.stop, span.step) for span in spans if span]
    return {
        "begin": Value.constant([start or 0 for start, _, _ in bounds], node.begin.dtype),
        "end": Value.constant([stop or 0 for _, stop, _ in bounds], node.end.dtype),
        "strides": Value.constant([step or 1 for _, _, step in bounds], node.strides.dtype),
        "begin_mask": _mask(start is None for start, _, _ in bounds),
        "end_mask": _mask(stop is None for _, stop, _ in bounds),
        "shrink_axis_mask": _mask(isinstance(pick, int) for pick in picks),
        "ellipsis_mask": 0,
        "offset": False,
    }


@RULES.register(ops.ResizeBilinear, ops.ResizeNearestNeighbor)
def _size(node: ops.ResizeBilinear | ops.ResizeNearestNeighbor, sources: Sources) -> Changes:
    """The axes that it leaves as they are may play any part."""
    require(not (node.align_corners and node.half_pixel_centers), "it shifts every axis")
    require(len(sources) == 4 and None not in sources, "it takes images")
    old, new = node.input.shape, node.result.shape
    resized = {axis for axis in (1, 2) if old[axis] is None or old[axis] != new[axis]}
    require(resized <= set(sources[1:3]), "a resized axis would be the batch or the channels")
    size = [new[axis] for axis in sources[1:3] if axis is not None]
    require(node.size.is_constant and None not in size, "the size is computed")
    return {"size": np.array(size, np.int32)}


@RULES.register(ops.Conv2D, ops.DepthwiseConv2D, ops.TransposeConv, ops.Pool2D)
def _window(node: Node, sources: Sources) -> Changes:
    """A filter has its height and width where an image does, and so follows the same way."""
    require(sources == _HEIGHT_AND_WIDTH_SWAPPED, "the batch or the channels would move")
    changes: Changes = {}
    for option in ("stride", "dilation", "filter"):
        if (height := f"{option}_h") in node.options:
            width = f"{option}_w"
            changes |= {height: node.options[width], width: node.options[height]}
    if isinstance(node, ops.TransposeConv):
        changes["output_shape"] = _reordered(node, node.output_shape, sources, neutral=1)
    return changes
