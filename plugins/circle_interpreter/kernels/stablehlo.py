"""The StableHLO operators that LiteRT runs, which converters from JAX and PyTorch leave in a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from circle_core import Array, Node, OpTable, ops

from ..hookspecs import Kernel
from .moving import affordable, ints

_UFUNCS: dict[type[Node], np.ufunc] = {
    ops.StablehloAdd: np.add,
    ops.StablehloMultiply: np.multiply,
    ops.StablehloMaximum: np.maximum,
    ops.StablehloMinimum: np.minimum,
    ops.StablehloAnd: np.bitwise_and,
    ops.StablehloShiftLeft: np.left_shift,
}
_WINDOW_FUNCTIONS: dict[int, np.ufunc] = dict(
    enumerate([np.add, np.multiply, np.minimum, np.maximum, np.logical_and, np.logical_or], 1)
)
"""By the codes of ReduceWindow's option."""

kernels: OpTable[Kernel] = OpTable()


@kernels.register(*_UFUNCS)
def elementwise(node: Node, x: Array, y: Array) -> Any:
    return _UFUNCS[type(node)](x, y)


def _combiner(node: Node) -> np.ufunc | None:
    """What the node's subgraph does with two elements; None if it just gives the second."""
    if node.graph is None or node.graph.module is None:
        raise ValueError("it needs the subgraphs of a model")
    body = node.graph.module.graphs[node.callees()[0]].nodes
    if len(body) > 1 or not all(type(each) in _UFUNCS for each in body):
        raise ValueError("its subgraph is more than a sum, a product, a minimum or a maximum")
    return _UFUNCS[type(body[0])] if body else None


def _dilated(x: Array, steps: Sequence[int], fill: Array) -> Array:
    shape = [max((length - 1) * step + 1, 0) for length, step in zip(x.shape, steps, strict=True)]
    result = np.full(affordable(shape, x), fill.item(), x.dtype)
    result[tuple(slice(None, None, step) for step in steps)] = x
    return result


def _padded(x: Array, before: Sequence[int], after: Sequence[int], fill: Array) -> Array:
    """A negative padding cuts off."""
    borders = np.transpose([before, after])
    affordable(ints(borders.clip(0).sum(1) + x.shape), x)
    x = np.pad(x, borders.clip(0), constant_values=fill.item())
    return x[tuple(slice(-low, high or None) for low, high in borders.clip(max=0).tolist())]


@kernels.register(ops.Dilate)
def dilate(node: ops.Dilate, x: Array, steps: Array, fill: Array) -> Array:
    return _dilated(x, ints(steps), fill)


@kernels.register(ops.StablehloPad)
def pad(node: ops.StablehloPad, x: Array, fill: Array) -> Array:
    spread = _dilated(x, [gap + 1 for gap in node.interior_padding], fill)
    return _padded(spread, node.edge_padding_low, node.edge_padding_high, fill)


def _by_window(combine: np.ufunc, x: Array, start: Array, *window: Sequence[int]) -> Any:
    """`window` is its sizes, strides and dilations."""
    sizes, strides, dilations = window
    spans = [(size - 1) * step + 1 for size, step in zip(sizes, dilations, strict=True)]
    picked = tuple(slice(None, None, step) for step in (*strides, *dilations))
    seen = sliding_window_view(x, spans)[picked]
    return combine.reduce(seen, tuple(range(x.ndim, seen.ndim)), initial=start.item())


@kernels.register(ops.ReduceWindow)
def reduce_window(node: ops.ReduceWindow, x: Array, start: Array, *window: Array) -> Any:
    return _by_window(_WINDOW_FUNCTIONS[node.reduce_function], x, start, *map(ints, window))


@kernels.register(ops.StablehloReduceWindow)
def reduce_padded_window(node: ops.StablehloReduceWindow, x: Array, start: Array) -> Any:
    if (combine := _combiner(node)) is None:
        raise ValueError("its subgraph is empty")
    ones, padding = (1,) * x.ndim, node.padding or (0, 0) * x.ndim
    x = _padded(_dilated(x, node.base_dilations or ones, start), padding[::2], padding[1::2], start)
    window = node.window_dimensions, node.window_strides or ones, node.window_dilations or ones
    return _by_window(combine, x, start, *window)


def _starts(indices: Array, vector_axis: int, axes: Sequence[int], rank: int) -> Array:
    """[*batch, rank]: where each window starts."""
    vectors = np.moveaxis(
        indices[..., None] if vector_axis == indices.ndim else indices, vector_axis, -1
    )
    starts = np.zeros((*vectors.shape[:-1], rank), np.int64)
    starts[..., list(axes)] = vectors
    return starts


def _places(starts: Array, sizes: Sequence[int]) -> tuple[Array, ...]:
    """The numpy index of all windows, of the shape [*batch, *sizes]."""
    offsets = np.indices(sizes, sparse=True)
    spread = starts.reshape(*starts.shape[:-1], *[1] * len(sizes), len(sizes))
    return tuple(spread[..., axis] + offset for axis, offset in enumerate(offsets))


@kernels.register(ops.StablehloGather)
def gather(node: ops.StablehloGather, x: Array, indices: Array) -> Array:
    """A start that is too late is moved back until the slice fits."""
    starts = _starts(indices, node.index_vector_dim, node.start_index_map, x.ndim)
    slices = x[_places(starts.clip(0, np.subtract(x.shape, node.slice_sizes)), node.slice_sizes)]
    batch_rank = starts.ndim - 1
    slices = slices.squeeze(tuple(batch_rank + axis for axis in node.collapsed_slice_dims))
    return np.moveaxis(slices, range(batch_rank, slices.ndim), node.offset_dims)


@kernels.register(ops.StablehloScatter)
def scatter(node: ops.StablehloScatter, x: Array, indices: Array, updates: Array) -> Array:
    """Updates that fall outside are dropped."""
    starts = _starts(indices, node.index_vector_dim, node.scatter_dims_to_operand_dims, x.ndim)
    batch_rank = starts.ndim - 1
    updates = np.moveaxis(updates, node.update_window_dims, range(batch_rank, updates.ndim))
    updates = np.expand_dims(updates, [batch_rank + axis for axis in node.inserted_window_dims])
    places = np.stack(np.broadcast_arrays(*_places(starts, updates.shape[batch_rank:])), -1)
    inside = ((places >= 0) & (places < x.shape)).all(-1)
    result, index = x.copy(), tuple(places[inside].T)
    if combine := _combiner(node):
        combine.at(result, index, updates[inside])
    else:
        result[index] = updates[inside]
    return result
