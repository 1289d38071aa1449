"""The operators that a scale or a shift may cross, in either direction."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from circle_core import (
    Array,
    Declined,
    DType,
    Node,
    Shape,
    Value,
    ops,
    require,
    require_plain,
)

from .affine import Affine, only_along

MAX_REPEATED = 1 << 20
"""Elements. A channel's number is repeated along a flattened image, but no layer has longer rows."""


def check_plain(node: Node) -> None:
    """What the driver checks of a pattern's operators, for those that a search finds."""
    require_plain(node)
    if [result.dtype for result in node.results] != [DType.FLOAT32]:
        raise Declined(f"{node} is not a plain float32 operator")


def check_unrecorded(value: Value) -> None:
    """Declines if calibration has seen `value`, which is about to change."""
    require(not (value.qparam and value.qparam.min), "a recorded range would no longer hold")


def cross_activation(node: Node, affine: Affine) -> None:
    """Declines unless the node's fused activation, if it has one, commutes with `affine`."""
    if isinstance(node, ops.Activated) and node.activation is not ops.Activation.NONE:
        require(node.activation is ops.Activation.RELU, "a fused activation is in the way")
        _check_commutes(ops.Relu, node, affine)


def cross(node: Node, affine: Affine, *, backward: bool) -> Affine:
    """The same map, on the other side of an operator."""
    if not isinstance(node, ops.CommutesWithScale):
        raise Declined(f"{node} is in the way")
    _check_commutes(type(node), node, affine)
    near, far = (node.result, node.input) if backward else (node.input, node.result)
    if isinstance(node, ops.View) or affine.scale.size == affine.shift.size == 1:
        return affine.map(lambda array: regroup(array, near.shape, far.shape))
    axes = node.kept_axes()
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
    # The numbers repeat with a period that starts at the first axis along which they vary, and
    # each holds for a run of elements. New axes that lie within a run need no numbers of their own.
    first, *_, last = 2 * [axis for axis, dim in enumerate(array.shape) if dim != 1]
    sizes = [dim or 0 for dim in old]
    require(all(sizes[first:]), "the constant varies across an unknown dimension")
    varying, run = sizes[first : last + 1], math.prod(sizes[last + 1 :])
    outer = list(new)
    trailing: list[int] = []
    while outer and (dim := outer[-1]) and run % dim == 0:
        outer, trailing, run = outer[:-1], [*trailing, 1], run // dim
    period = math.prod(varying) * run
    spanned: list[int] = []
    while outer and (dim := outer[-1]) and math.prod(spanned) % period:
        outer, spanned = outer[:-1], [dim, *spanned]
    require(math.prod(spanned) % period == 0, "the constant doesn't fit the new shape")
    require(math.prod(spanned) <= max(array.size, MAX_REPEATED), "the constant would swell")
    numbers = np.broadcast_to(array.reshape(array.shape[first : last + 1]), varying).repeat(run)
    array = np.resize(numbers, (*[1] * len(outer), *spanned, *trailing))
    for axis in range(array.ndim):
        if (array == (one := array.take([0], axis))).all():
            array = one
    return array


def _check_commutes(kind: type[ops.CommutesWithScale], node: Node, affine: Affine) -> None:
    if affine.shifts and not kind.commutes_with_shift:
        raise Declined(f"a shift cannot cross {node}")
    if not (kind.commutes_with_negation or (affine.scale > 0).all()):
        raise Declined(f"only a positive scale can cross {node}")
