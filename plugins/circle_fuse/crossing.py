"""The operators that a scale or a shift may cross, in either direction."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from circle_core import Array, Declined, DType, Node, OpTable, Shape, Value, ops, require

from .affine import Affine, only_along


class Commutes(NamedTuple):
    """With what an operator commutes besides a positive scale."""

    negative_scale: bool
    shift: bool


AVERAGING = Commutes(negative_scale=True, shift=True)
LINEAR = Commutes(negative_scale=True, shift=False)
ORDERING = Commutes(negative_scale=False, shift=True)
RECTIFYING = Commutes(negative_scale=False, shift=False)

CROSSABLE = OpTable(
    dict.fromkeys([ops.MovesData, ops.Mean, ops.AveragePool2D, ops.ResizeBilinear], AVERAGING)
    | dict.fromkeys([ops.Pad, ops.SpaceToBatchND, ops.Sum, ops.RoPE], LINEAR)
    | dict.fromkeys([ops.MaxPool2D, ops.ReduceMax, ops.ReduceMin], ORDERING)
    | dict.fromkeys([ops.Relu, ops.LeakyRelu], RECTIFYING)
)


def check_plain(node: Node) -> None:
    """What the driver checks of a pattern's operators, for those that a search finds."""
    assert node.graph is not None
    weights_format = node.options.get("weights_format", ops.WeightsFormat.DEFAULT)
    is_plain = (
        [result.dtype for result in node.results] == [DType.FLOAT32]
        and all(value.has_rank and not value.is_quantized for value in node.values)
        and weights_format is ops.WeightsFormat.DEFAULT
        and not node.graph.has_effects(node)
    )
    if not is_plain:
        raise Declined(f"{node} is not a plain float32 operator")


def check_unrecorded(value: Value) -> None:
    """Declines if calibration has seen `value`, which is about to change."""
    require(not (value.qparam and value.qparam.min), "a recorded range would no longer hold")


def cross_activation(node: Node, affine: Affine) -> None:
    """Declines unless the node's fused activation, if it has one, commutes with `affine`."""
    if isinstance(node, ops.Activated) and node.activation is not ops.Activation.NONE:
        require(node.activation is ops.Activation.RELU, "a fused activation is in the way")
        _check(RECTIFYING, node, affine)


def cross(node: Any, affine: Affine, *, backward: bool) -> Affine:
    """The same map, on the other side of an operator of `CROSSABLE`."""
    _check(CROSSABLE.find(node), node, affine)
    near, far = (node.result, node.input) if backward else (node.input, node.result)
    if isinstance(node, ops.View) or affine.scale.size == affine.shift.size == 1:
        return affine.map(lambda array: regroup(array, near.shape, far.shape))
    axes = _kept_axes(node)
    if backward:
        axes = {after: before for before, after in axes.items()}
    return affine.map(lambda array: move_axes(array, axes, far.rank))


def move_axes(array: Array, destinations: Mapping[int, int], rank: int) -> Array:
    """Sends axes to their places in an array of `rank`. Declines if `array` varies along others."""
    if array.size == 1:
        return array.reshape((1,) * rank)
    array = only_along(array, destinations)
    shape = [1] * rank
    for source, destination in destinations.items():
        shape[destination] = array.shape[source]
    order = sorted(range(array.ndim), key=lambda axis: destinations.get(axis, -1))
    return array.transpose(order).reshape(shape)


def regroup(array: Array, old: Shape, new: Shape) -> Array:
    """`array`, which broadcasts to `old`, for the same elements under the shape `new`."""
    if array.size == 1:
        return array.reshape((1,) * len(new))
    # The numbers repeat with a period that starts at the first axis along which they vary.
    first = next(axis for axis, dim in enumerate(array.shape) if dim != 1)
    require(all(old[first:]), "the constant varies across an unknown dimension")
    period = np.broadcast_to(array.reshape(array.shape[first:]), old[first:]).ravel()  # type: ignore[arg-type]
    tail: list[int] = []
    for dim in reversed(new):
        if not dim or math.prod(tail) % period.size == 0:
            break
        tail.insert(0, dim)
    require(math.prod(tail) % period.size == 0, "the constant doesn't fit the new shape")
    leading = [1] * (len(new) - len(tail))
    array = np.tile(period, math.prod(tail) // period.size).reshape(*leading, *tail)
    for axis in range(array.ndim):
        if (array == (one := array.take([0], axis))).all():
            array = one
    return array


def _check(commutes: Commutes | None, node: Node, affine: Affine) -> None:
    if commutes is None:
        raise Declined(f"{node} is in the way")
    if affine.shifts and not commutes.shift:
        raise Declined(f"a shift cannot cross {node}")
    if not (commutes.negative_scale or (affine.scale > 0).all()):
        raise Declined(f"only a positive scale can cross {node}")


def _kept_axes(node: Any) -> dict[int, int]:
    """The input's axes along which the operator neither moves nor mixes, each with its new place."""
    before, after = node.input.shape, node.result.shape
    axes = range(len(before))
    if isinstance(node, ops.Transpose):
        return {source % len(before): place for place, source in enumerate(node.perm.ints)}
    if isinstance(node, ops.Reduction):
        kept = [axis for axis in axes if axis not in node.axes]
        return {axis: axis if node.keep_dims else place for place, axis in enumerate(kept)}
    if isinstance(node, ops.Gather):
        later = axes[node.axis % len(before) + 1 :]
        return {axis: axis + len(after) - len(before) for axis in later}
    if isinstance(node, ops.Pool2D | ops.ResizeBilinear | ops.ResizeNearestNeighbor):
        return {0: 0, 3: 3}
    if isinstance(node, ops.Unary | ops.Pad | ops.MirrorPad | ops.Slice | ops.Tile):
        return {axis: axis for axis in axes if before[axis] and before[axis] == after[axis]}
    return {}
