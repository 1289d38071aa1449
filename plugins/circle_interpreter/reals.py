"""Converts between a value's stored elements and the real numbers that they stand for."""

from __future__ import annotations

import numpy as np

from circle_core import Array, ModelError, Value


def is_scaled(value: Value) -> bool:
    """Whether its elements need converting. Some converters give plain indices a scale of 0 or 1."""
    qparam = value.qparam
    if qparam is None or not value.is_quantized:
        return False
    is_index = value.dtype.bits >= 32 and qparam.scale == (1,) and not any(qparam.zero_point)
    return bool(qparam.details) or (any(qparam.scale) and not is_index)


def to_real(value: Value, elements: Array) -> Array:
    """The numbers that `elements` of `value` stand for: themselves, unless it is quantized."""
    if value.qparam is None or not is_scaled(value):
        return elements
    if value.qparam.details:
        return _from_blocks(value, elements)
    return value.qparam.dequantize(elements)


def from_real(value: Value, numbers: Array) -> Array:
    """The elements of `value` that stand for `numbers`: rounded and clamped, if it is quantized."""
    if value.qparam is None or not is_scaled(value):
        return np.asarray(numbers, value.dtype.numpy)
    if value.qparam.details:
        raise ModelError(f"{value.name!r} cannot be quantized as {value.qparam.details.kind}")
    scale, zero_point = value.qparam.broadcast(np.ndim(numbers))
    steps: Array = np.asarray(numbers / scale, np.float32 if value.dtype.bits <= 16 else np.float64)
    steps += np.copysign(0.5, steps, dtype=steps.dtype)  # runtimes round halves away from zero
    np.trunc(steps, out=steps)
    steps += zero_point.astype(steps.dtype)
    low, high = value.dtype.limits
    return np.asarray(np.fmin(np.fmax(steps, low), high), value.dtype.numpy)


def _from_blocks(value: Value, elements: Array) -> Array:
    """Dequantizes weights that have a scale for each run of elements along the last axis."""
    assert value.qparam is not None and value.qparam.details is not None  # noqa: PT018
    kind, fields = value.qparam.details.kind, dict(value.qparam.details.fields)
    if kind != "Blockwise" or fields.get("block_shape"):
        raise ModelError(f"{value.name!r} is quantized as {kind}, which cannot be decoded")
    blocks = elements.reshape(-1, fields["block_size"]).astype(np.float32)
    if zero_points := fields.get("zero_points"):
        blocks -= zero_points.data.reshape(-1, 1)
    blocks *= fields["scales"].data.reshape(-1, 1)
    return blocks.reshape(elements.shape)
