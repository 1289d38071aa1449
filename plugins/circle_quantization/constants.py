"""Constants to integers. Large ones are converted piece by piece, and only as they are written."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from circle_core import Array, DType, ModelError, QParam, Value

from .encoding import Encoding, Grid
from .rules import Layer

_LARGEST = np.finfo(np.float32).max
_PIECE = 1 << 16
"""So many elements stay in the processor's cache through the steps of a formula."""


def extremes(constant: Value, axis: int | None = None) -> tuple[Array, Array]:
    """The range with zero, of each channel or of the whole, shaped to broadcast against it."""
    others = tuple(other for other in range(constant.rank) if other != axis)
    low, high = constant.scan(
        lambda data: [
            np.asarray(reduce(others, keepdims=True, initial=0)) for reduce in (data.min, data.max)
        ]
    )
    if not (low.min(initial=0) > -_LARGEST and high.max(initial=0) < _LARGEST):
        held = "NaN" if np.isnan(low).any() else "an infinite or all but infinite number"
        raise ModelError(f"the constant {constant.name!r} holds {held}, and cannot be quantized")
    return low, high


def encoded(constant: Value, encoding: Encoding, grid: Grid, axis: int | None = None) -> Value:
    """The constant as integers on a grid, which varies along `axis` if at all."""
    return constant.derive(
        lambda data: _in_pieces(encoding.encode, data, grid, encoding.dtype.numpy),
        dtype=encoding.dtype,
        qparam=grid.qparam(axis),
    )


def quantized_like(constant: Value, encoding: Encoding, qparam: QParam) -> Value:
    """The constant under another tensor's parameters. What lies beyond them saturates."""
    if constant.scan(lambda data: np.isnan(data).any()):
        raise ModelError(f"the constant {constant.name!r} holds NaN, and cannot be quantized")
    return constant.derive(
        lambda data: encoding.quantize(data, qparam), dtype=encoding.dtype, qparam=qparam
    )


def dequantized(constant: Value) -> Value:
    """Any constant of real numbers, be it quantized, float16 or sparse, as a plain float32 one."""
    if constant.dtype is DType.FLOAT32 and constant.is_constant:
        return constant
    qparam = constant.qparam if constant.is_quantized else None
    return constant.derive(qparam.dequantize if qparam else np.asarray, dtype=DType.FLOAT32)


def quantized_bias(layer: Layer, encoding: Encoding) -> Value:
    """The layer's bias, with the scale of the products that it is added to."""
    bias, inputs, weights = layer.bias, layer.input.qparam, layer.filter.qparam
    assert bias is not None
    if not (inputs and weights and layer.input.is_quantized and layer.filter.is_quantized):
        raise ModelError(f"the bias {bias.name!r} needs a quantized input and filter first")
    scale = np.array(weights.scale) * inputs.scale[0]
    if scale.size > 1 and (bias.size != scale.size or bias.shape[-1] != scale.size):
        raise ModelError(f"the bias {bias.name!r} is {bias.type}, for {scale.size} channels")
    axis, numbers = max(bias.rank - 1, 0), dequantized(bias)
    grid = encoding.grid_of(QParam(scale, np.zeros(scale.size), axis), bias.rank)
    extremes(numbers)  # refuses NaN
    if np.any(np.abs(numbers.data) >= grid.high):
        raise ModelError(f"the bias {bias.name!r} overflows {encoding.dtype} at its layer's scales")
    return encoded(numbers, encoding, grid, axis)


def _in_pieces(
    convert: Callable[[Array, Grid], Array], data: Array, grid: Grid, dtype: np.dtype[np.generic]
) -> Array:
    if data.size <= _PIECE:
        return convert(data, grid)
    converted = np.empty(data.shape, dtype)
    step = max(1, _PIECE * len(data) // data.size)
    varies_by_row = grid.scale.ndim == data.ndim and len(grid.scale) > 1
    for start in range(0, len(data), step):
        rows = slice(start, start + step)
        piece = Grid(*(field[rows] for field in grid)) if varies_by_row else grid
        converted[rows] = convert(data[rows], piece)
    return converted
