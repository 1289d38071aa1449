"""Pools over any number of axes. Channels are last."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Array, Builder, NotStatic, Value, ops, require

from .layouts import squeezed, unsqueezed
from .shapes import padded, sliced
from .windows import WindowAxis, bordered, by_axis, is_same, read_borders, require_fit

_LOWEST = float(np.finfo(np.float32).min)
_MAX_TAPS = 256
"""Along one axis of a pool that is spelled out, each of which costs two operators."""


def max_pool(build: Builder, x: Value, window: Sequence[WindowAxis]) -> Value:
    """The greatest element of each window. Padding never wins."""
    require_fit(x, window)
    if _is_builtin(window):
        fill = 0 if _has_no_negative_levels(x) else _LOWEST  # XNNPACK pads only with zeros
        return _pool(build, ops.MaxPool2D, *bordered(build, x, window, fill), window)
    x = padded(build, x, read_borders(x, window), _LOWEST)
    return _axis_by_axis(build, build.maximum, x, window)


def _has_no_negative_levels(x: Value) -> bool:
    """Whether it is dequantized from a grid that starts at zero, as after a Relu."""
    while isinstance(x.producer, ops.Transpose | ops.View):
        x = x.producer.input
    if not (isinstance(x.producer, ops.Dequantize) and (qparam := x.producer.input.qparam)):
        return False
    return qparam.zero_point == x.producer.input.dtype.limits[:1]


def average_pool(
    build: Builder, x: Value, window: Sequence[WindowAxis], *, counts_padding: bool = False
) -> Value:
    """The mean of each window, by default of only those elements that lie inside `x`."""
    require_fit(x, window)
    if _is_builtin(window) and not counts_padding and is_same(x, window):
        return _pool(build, ops.AveragePool2D, *bordered(build, x, window), window)
    whole = padded(build, x, read_borders(x, window))
    if _is_builtin(window):
        result = _pool(build, ops.AveragePool2D, whole, ops.Padding.VALID, window)
        factor = np.array(float(math.prod(along.size for along in window)))
    else:
        result, factor = _axis_by_axis(build, build.add, whole, window), np.array(1.0)
    for axis, along in enumerate(window, 1):
        counts = _counts(along, x.shape[axis], counts_padding)
        require(4 * factor.size * counts.size < MAX_COMPUTED_BYTES, "its result is too large")
        factor = factor / counts.reshape(-1, *[1] * (x.rank - 1 - axis))
    return result if np.allclose(factor, 1, rtol=1e-12) else build.mul(result, factor)


def _counts(along: WindowAxis, length: int | None, counts_padding: bool) -> Array:
    """How many elements count in each window, or in all of them if that is the same."""
    before, after = along.declared_borders(length)
    if not (along.overhang or (before + after and not counts_padding)):
        return np.array(along.size)
    if length is None:
        raise NotStatic("its divisors depend on a length that is not static")
    low, high = (-before, length + after) if counts_padding else (0, length)
    starts = np.arange(along.steps(length)) * along.stride - before
    first, end = (
        np.clip(-((starts - edge) // along.dilation), 0, along.size) for edge in (low, high)
    )
    counts: Array = end - first
    require(counts.all(), "a window holds nothing but padding")
    return counts[:1] if (counts == counts[0]).all() else counts


def _is_builtin(window: Sequence[WindowAxis]) -> bool:
    return len(window) <= 2 and all(along.dilation == 1 for along in window)


def _pool(
    build: Builder,
    kind: type[ops.Pool2D],
    x: Value,
    padding: ops.Padding,
    window: Sequence[WindowAxis],
) -> Value:
    if len(window) == 1:
        row = _pool(build, kind, unsqueezed(build, x, [1]), padding, [WindowAxis(1), *window])
        return squeezed(build, row, [1])
    sizes, strides = [along.size for along in window], [along.stride for along in window]
    return build.node(kind, x, padding=padding, **by_axis(filter=sizes, stride=strides)).result


def _axis_by_axis(
    build: Builder, combine: Callable[[Value, Value], Value], x: Value, window: Sequence[WindowAxis]
) -> Value:
    """Combines the strided slices that each hold one element of every window."""
    for axis, along in enumerate(window, 1):
        require(along.size <= _MAX_TAPS, f"its window is longer than {_MAX_TAPS}")
        taps = [
            sliced(build, x, {axis: slice(start, start + 1 - along.extent or None, along.stride)})
            for start in range(0, along.extent, along.dilation)
        ]
        x = functools.reduce(combine, taps)
    return x
