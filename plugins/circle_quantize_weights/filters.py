"""The grid of a filter: the one that it carries or one of its own, widened if its bias needs that."""

from __future__ import annotations

from collections.abc import Hashable

import numpy as np

from circle_core import Context, DType, ModelError, QParam, Value
from circle_quantization.api import (
    Encoding,
    Grid,
    Layer,
    Recipe,
    Scheme,
    dequantized,
    encoded,
    extremes,
    same_encoding,
)

from .blocks import in_blocks
from .settings import USUAL_BLOCK_SIZE, Settings

_ROOM_FOR_PRODUCTS = 0.99
"""A bias fits if it stays below this share of its limit; if not, it is given half."""


def channel_axis(layer: Layer, scheme: Scheme) -> int | None:
    return layer.axis if scheme.per_channel else None


class Filters:
    """The run's quantized filters and tables, so that operators which shared one still do."""

    def __init__(self, context: Context) -> None:
        self._recipe = Recipe.of(context)
        self.block_size = context.settings(Settings).block_size or USUAL_BLOCK_SIZE
        self._made: dict[Hashable, Value] = {}
        self._tensors: dict[tuple[Value, Value], Value] = {}

    def quantize(self, filter: Value, axis: int | None, scheme: Scheme) -> Value:
        key = filter.storage_key, filter.qparam, scheme.weights, scheme.granularity, axis
        if key not in self._made:
            self._made[key] = self._quantized(filter, axis, scheme)
        made = self._made[key]
        if same_encoding(filter, made):
            return filter
        if (filter, made) not in self._tensors:  # each graph needs a tensor of its own
            self._tensors[filter, made] = made.copy()
            self._tensors[filter, made].name = filter.name
        return self._tensors[filter, made]

    def _quantized(self, filter: Value, axis: int | None, scheme: Scheme) -> Value:
        if scheme.granularity == "block" and filter.rank == 2:
            return in_blocks(dequantized(filter), self.block_size)
        grid = _grid_for(filter, axis, scheme, self._recipe)
        return encoded(dequantized(filter), scheme.weights, grid, axis)


def _grid_for(filter: Value, axis: int | None, scheme: Scheme, recipe: Recipe) -> Grid:
    """A filter that was rounded before, float or not, keeps its grid and so its integers."""
    encoding, qparam = scheme.weights, filter.qparam
    if qparam and qparam.scale:
        if carried := _carried(filter, qparam, axis, encoding):
            return carried
        if scheme.activations and not filter.is_quantized:
            raise ModelError(
                f"the filter {filter.name!r} was rounded for another type or granularity "
                f"than {scheme.name} by {scheme.granularity}"
            )
    return recipe.own_grid(dequantized(filter), encoding, axis)


def _carried(filter: Value, qparam: QParam, axis: int | None, encoding: Encoding) -> Grid | None:
    channels = 1 if axis is None else filter.static_shape[axis]
    if filter.is_quantized and qparam.is_per_tensor:
        qparam = QParam(qparam.scale * channels, qparam.zero_point * channels, axis or 0)
    if (
        filter.dtype not in (DType.FLOAT32, encoding.dtype)
        or len(qparam.scale) != channels
        or (channels > 1 and qparam.axis != axis)
        or (encoding.symmetric and any(qparam.zero_point))
        or min(qparam.scale) <= 0
    ):
        return None
    grid = encoding.grid_of(qparam, filter.rank)
    if qparam.max and not filter.is_quantized and not _has_the_ends(qparam, grid):
        return None
    extremes(dequantized(filter))  # refuses NaN
    return grid


def _has_the_ends(qparam: QParam, grid: Grid) -> bool:
    """A rounded filter's range is that of its levels, and so tells which type it was meant for."""
    recorded, ends = qparam.min + qparam.max, np.append(grid.low, grid.high)
    return len(recorded) == ends.size and np.allclose(recorded, ends, 1e-3, 0)


def widened_for_bias(filter: Value, layer: Layer, scheme: Scheme) -> Grid | None:
    """The filter's grid with a larger scale wherever the bias would overflow; None if nowhere."""
    bias, qparam = layer.bias, layer.input.qparam
    if not (bias and bias.is_constant and bias.size and qparam and layer.input.is_quantized):
        return None
    assert filter.qparam is not None
    grid = scheme.weights.grid_of(filter.qparam, filter.rank)
    extremes(dequantized(bias))  # refuses NaN
    size = np.abs(dequantized(bias).data).astype(np.float64)
    size = size.reshape(grid.scale.shape) if size.size == grid.scale.size else size.max()
    share = size / qparam.scale[0] / grid.scale / scheme.bias.limits[1]
    overflows = share > _ROOM_FOR_PRODUCTS
    if not overflows.any():
        return None
    wider = scheme.weights.grid(grid.low * 2 * share, grid.high * 2 * share)
    return Grid(*(np.where(overflows, new, old) for new, old in zip(wider, grid, strict=True)))
