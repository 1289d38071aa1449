"""The search for layers that can take over a scale or a shift of what goes into them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from circle_core import Node, Transaction, Value, ops, require

from .affine import Affine, quotient
from .crossing import check_plain, check_unrecorded, cross, cross_activation
from .layers import Constants, absorb_before, float_constant
from .limits import Limits, require_moderate, require_no_swelling
from .upstream import MAX_DEPTH, Edits

MAX_CHANNEL_SPREAD = 32
"""A shift is divided by the scale that crosses it, and should still quantize well afterwards.
At this spread the narrowest channel keeps three of eight bits."""


def downstream(value: Value, affine: Affine, limits: Limits) -> Edits:
    """The edits with which all users of `value` apply `affine` to it. Declines if one cannot."""
    reached = list(_reached(value, affine, depth=0))  # in full, before any weights are read
    require(reached, "nothing reads it")
    require(len(dict(reached)) == len(reached), "it reaches both factors of a product")
    edits = {node: _constants(node, arriving, limits) for node, arriving in reached}
    for node, constants in edits.items():
        limits.check_change(*(getattr(node, name) for name in constants))
    return edits


def may_take(user: Node) -> bool:
    """Whether the search can go on at `user`, judging by its kind alone."""
    if isinstance(user, ops.Add):
        return user.x.is_constant or user.y.is_constant
    if isinstance(user, ops.Mul):
        return not (user.x.is_constant or user.y.is_constant)
    return isinstance(user, ops.Linear | ops.CommutesWithScale)


def edit_in_place(edit: Transaction, edits: Edits) -> None:
    for node, constants in edits.items():
        edit.update(node, constants)


def _reached(value: Value, affine: Affine, depth: int) -> Iterator[tuple[Node, Affine]]:
    """Each node between `value` and the layers, and those too, with the map that arrives at it."""
    require(depth <= MAX_DEPTH and not value.is_output, "no layer is in reach")
    for user in value.users:
        check_plain(user)
        require(user.operands.count(value) == 1, "an operator reads it twice")
        yield user, affine
        if isinstance(user, ops.Add):
            _check_shift(user, value, affine)
            leaving = affine
        elif isinstance(user, ops.Mul):  # a gate's factor 1/6 moves on to the next layer
            require(may_take(user) and not affine.shifts, "a product is in the way")
            leaving = affine.on(user.result)
        else:
            require(getattr(user, "input", None) is value, "it is not the input of a layer")
            if isinstance(user, ops.Linear):
                continue
            leaving = cross(user, affine, backward=False)
        cross_activation(user, leaving)
        check_unrecorded(user.result)
        yield from _reached(user.result, leaving, depth + 1)


def _check_shift(add: ops.Add, value: Value, affine: Affine) -> None:
    require(may_take(add) and add.result.shape == value.shape, "a sum is in the way")
    require(not affine.shifts, "a shift cannot cross another")
    sizes = np.abs(affine.scale)
    require(
        sizes.max() <= MAX_CHANNEL_SPREAD * sizes.min(),
        "the channels would get very unequal ranges",
    )


def _constants(node: Node, affine: Affine, limits: Limits) -> Constants:
    if isinstance(node, ops.Linear):
        return absorb_before(node, affine, limits)
    if isinstance(node, ops.Add):  # x * s + t  =  (x + t / s) * s
        name = "y" if node.y.is_constant else "x"
        shift = float_constant(getattr(node, name))
        require_no_swelling(shift.data, affine.scale)
        require_moderate(shift.data)
        return {name: Value.constant(quotient(shift.data, affine.scale), name=shift.name)}
    return {}
