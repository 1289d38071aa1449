"""Views in the graph: which nodes are steps of an index map, and what it costs to add more."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np

from circle_core import (
    Array,
    Builder,
    Declined,
    Node,
    NotStatic,
    Shape,
    Value,
    ops,
    shape_signature,
)
from circle_inference.api import strided_slice_axes

from .index_map import ViewStep, ViewSteps, inverse, simplest

VIEWS = (ops.View, ops.Transpose, ops.Pack, ops.StridedSlice)
"""The operators that may keep every element, once. Their first operand is the data."""

REACH = 3
"""How many neighbouring views are composed at once. No index map needs a longer chain."""

_TYPICAL_DIM = 16
"""Stands for an unknown dimension where sizes are only compared."""


class Cost(NamedTuple):
    """What views add to a run, or with negative numbers what they save."""

    operators: int = 0
    shuffled: int = 0
    """Elements that transposes move."""

    @staticmethod
    @lru_cache(maxsize=4096)
    def of(added: ViewSteps, removed: ViewSteps = ()) -> Cost:
        more, less = (
            sum(_elements(step.shape) for step in steps if step.perm) for steps in (added, removed)
        )
        return Cost(len(added) - len(removed), more - less)

    @staticmethod
    def total(costs: Iterable[Cost]) -> Cost:
        return reduce(Cost.plus, costs, Cost())

    def plus(self, other: Cost) -> Cost:
        return Cost(self.operators + other.operators, self.shuffled + other.shuffled)

    @property
    def is_saving(self) -> bool:
        """Better in one respect, and worse in none."""
        return max(self) <= 0 and min(self) < 0


class Route(NamedTuple):
    """How to get a view of a value: by `steps` from `source`, which may lie further upstream."""

    source: Value
    steps: ViewSteps
    cost: Cost

    def follow(self, build: Builder) -> Value:
        return viewed(build, self.source, self.steps)


def step_of(node: Node | None) -> ViewStep | None:
    """What the node does, if it is a view whose parameters are known."""
    if not isinstance(node, VIEWS) or node.is_opaque:
        return None
    source, result = source_of(node), node.result
    if not (source.has_rank and result.has_rank and is_copy(result, source)) or 0 in source.shape:
        return None
    if not isinstance(node, ops.Transpose):
        fits = result.shape.count(None) <= 1 and _keeps_order(node)
        return ViewStep(result.shape) if fits else None
    if not node.perm.is_constant:
        return None
    perm = tuple(axis % source.rank for axis in node.perm.ints)
    return ViewStep(result.shape, perm)


def known_step(node: Node | None) -> ViewStep:
    """`step_of` for rewrites, which decline if there is none."""
    if step := step_of(node):
        return step
    raise Declined(f"{node or 'an operand'} is no view, or not one that we can follow")


def source_of(view: Node | None) -> Value:
    source = view.operands[0] if view else None
    assert source is not None
    return source


def is_copy(result: Value, source: Value) -> bool:
    """Whether equal bytes mean the same in both, at any position and at any time."""
    if source.is_variable or source.dtype is not result.dtype:
        return False
    if not (source.is_quantized or result.is_quantized):
        return True
    old, new = source.qparam, result.qparam
    return bool(old and new and len(old.scale) == 1 and not old.details and old.grid == new.grid)


def route(
    value: Value, steps: ViewSteps, readers: Collection[Node], *, avoiding: Collection[Node] = ()
) -> Route:
    """The cheapest way to apply `steps` to `value`, given that `readers` then no longer need it."""
    return min(routes(value, steps, readers, avoiding), key=lambda way: (way.cost, len(way.steps)))


def routes(
    value: Value, steps: ViewSteps, readers: Collection[Node], avoiding: Collection[Node] = ()
) -> Iterator[Route]:
    """The route from `value` itself, then those that bypass more and more of the views before it."""
    freed: ViewSteps = ()
    is_needed = False
    for bypassed in range(REACH + 1):
        needed = simplest(value.shape, steps)
        yield Route(value, needed, Cost.of(needed, freed))
        view = value.producer
        if bypassed == REACH or view is None or view in avoiding or not (step := step_of(view)):
            return
        is_needed = is_needed or not all(user in readers for user in value.users)
        if not is_needed:
            freed += (step,)
        value, steps, readers = source_of(view), (step, *steps), (view,)


def viewed(build: Builder, value: Value, steps: ViewSteps, like: Node | None = None) -> Value:
    """Applies the steps as operators.

    Args:
        like: The view that they stand for. If it leaves an axis to -1, so that callers can resize
            a static model, so do they.
    """
    for place, (shape, perm) in enumerate(steps, 1):
        if perm is None:
            sizes = list(shape_signature(shape))
            if place == len(steps) and -1 not in sizes and -1 in (asked := _asked_shape(like)):
                sizes[asked.index(-1)] = -1
            value = build.reshape(value, np.array(sizes, np.int32))
        else:
            value = build.transpose(value, np.array(perm, np.int32))
    return value


def _asked_shape(view: Node | None) -> tuple[int, ...]:
    if not isinstance(view, ops.Reshape):
        return ()
    return view.shape.ints if view.shape else view.new_shape


def rearranged(constant: Value, steps: ViewSteps) -> Value:
    """Applies the steps to a constant's elements. Scales per channel follow their axis."""
    if not simplest(constant.shape, steps):
        return constant
    shapes = [tuple(dim or 0 for dim in step.shape) for step in steps]

    def rearrange(array: Array) -> Array:
        for step, shape in zip(steps, shapes, strict=True):
            array = array.transpose(step.perm) if step.perm else array.reshape(shape)
        return array

    qparam = constant.qparam
    if qparam and has_channels(constant):
        qparam = qparam.replace(axis=_axis_after(qparam.axis, constant.shape, steps))
    return constant.derive(rearrange, shape=shapes[-1], qparam=qparam)


def has_channels(value: Value) -> bool:
    """Whether its quantization, or its recorded range, differs along an axis."""
    qparam = value.qparam
    return bool(qparam and (len(qparam.scale) > 1 or len(qparam.min) > 1 or qparam.details))


def _axis_after(axis: int, shape: Shape, steps: ViewSteps) -> int:
    """Follows an axis through transposes, and through reshapes that only change leading axes."""
    for step in steps:
        axis = inverse(step.perm)[axis] if step.perm else axis + len(step.shape) - len(shape)
        shape = step.shape
    return axis


def _keeps_order(node: Node) -> bool:
    if isinstance(node, ops.Pack):
        return len(node.inputs) == 1
    if isinstance(node, ops.Squeeze):  # without axes it would also drop an unknown that is 1
        return bool(node.squeeze_dims) or node.input.is_static
    if isinstance(node, ops.StridedSlice):
        try:
            return _elements(node.input.shape) == _elements(node.result.shape) and all(
                axis.is_whole for axis in strided_slice_axes(node)
            )
        except NotStatic:
            return False
    return all(value is None or value.is_constant for value in node.operands[1:])


def _elements(shape: Shape) -> int:
    return math.prod(_TYPICAL_DIM if dim is None else dim for dim in shape)
