"""The shapes of results whose sizes the model computes, as far as they follow from other shapes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_core import Inference, Node, NotStatic, OpTable, Shape, Value, ops

from .dims import divided, product
from .elements import known_elements
from .slices import strided_slice_axes

PARTIAL_RULES: OpTable[Callable[[Any], Shape]] = OpTable()
"""What an operator's shape rule would give, with None wherever it lacks a size."""


def update_shapes(node: Node, inference: Inference) -> None:
    """Applies the node's rule, which gets as constants the sizes that are the same in every run."""
    operands = tuple(map(_as_constant, node.operands))
    if operands == node.operands or node.is_opaque or node.callees():
        inference.update_shapes(node)
    else:
        inference.update_shapes(type(node)(operands, node.results, **node.options))
    if node.results and None in node.result.shape and (rule := PARTIAL_RULES.find(node)):
        with contextlib.suppress(NotStatic):
            if all(value.has_rank for value in node.values):
                _fill_in(node.result, rule(node))


def _as_constant(value: Value | None) -> Value | None:
    if value and value.producer and value.dtype.is_integer:
        with contextlib.suppress(NotStatic):
            if None not in (elements := known_elements(value)):
                array = np.array(elements).reshape(value.static_shape)
                return Value.constant(array, value.dtype, value.name)
    return value


def _fill_in(result: Value, shape: Shape) -> None:
    if len(shape) == result.rank:
        pairs = zip(result.shape, shape, strict=True)
        result.shape = tuple(found if dim is None else dim for dim, found in pairs)


def _sizes(value: Value) -> Shape:
    """Unknown too are the 0 and the -1 to which some operators give a meaning."""
    return tuple(size if size and size > 0 else None for size in known_elements(value))


PARTIAL_RULES[ops.Fill] = lambda node: _sizes(node.dims)
PARTIAL_RULES[ops.BroadcastTo] = lambda node: _sizes(node.shape)
PARTIAL_RULES[ops.TransposeConv] = lambda node: _sizes(node.output_shape)


@PARTIAL_RULES.register(ops.Reshape)
def _reshape(node: ops.Reshape) -> Shape:
    shape = _sizes(node.shape) if node.shape else ()
    if shape.count(None) != 1:
        return shape
    rest = divided(product(node.input.shape), math.prod(filter(None, shape)))
    return tuple(dim or rest for dim in shape)


@PARTIAL_RULES.register(ops.Slice)
def _slice(node: ops.Slice) -> Shape:
    bounds = known_elements(node.begin), known_elements(node.size), node.input.shape
    return tuple(
        length if (begin, size) == (0, -1) else None if size == -1 else size
        for begin, size, length in zip(*bounds, strict=False)
    )


@PARTIAL_RULES.register(ops.StridedSlice)
def _strided_slice(node: ops.StridedSlice) -> Shape:
    if node.ellipsis_mask:
        raise NotStatic("bounds and axes don't pair up")
    begins, ends = known_elements(node.begin), known_elements(node.end)
    filled = (Value.constant([bound or 0 for bound in bounds]) for bounds in (begins, ends))
    axes = strided_slice_axes(ops.StridedSlice([node.input, *filled, node.strides], **node.options))
    open_places = {
        place
        for bounds, mask in ((begins, node.begin_mask), (ends, node.end_mask))
        for place, bound in enumerate(bounds)
        if bound is None and not (mask | node.new_axis_mask) >> place & 1
    }
    return tuple(
        None if place in open_places else dim
        for place, axis in enumerate(axes)
        for dim in axis.dims
    )
