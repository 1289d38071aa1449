"""Converts between a value's stored elements and the real numbers that they stand for."""

from __future__ import annotations

import numpy as np

from circle_core import Array, QParam, Value


def is_scaled(value: Value) -> bool:
    """Whether its elements need converting. Some converters give plain indices a scale of 0 or 1."""
    qparam = value.qparam
    if qparam is None or not value.is_quantized:
        return False
    is_index = value.dtype.bits >= 32 and qparam.scale == (1,) and not any(qparam.zero_point)
    return bool(qparam.details) or (any(qparam.scale) and not is_index)


def to_real(value: Value, elements: Array) -> Array:
    """The numbers that `elements` of `value` stand for: themselves, unless it is quantized."""
    return _qparam_for(value, elements).dequantize(elements) if is_scaled(value) else elements


def from_real(value: Value, numbers: Array) -> Array:
    """The elements of `value` that stand for `numbers`: rounded and clamped, if it is quantized."""
    if not is_scaled(value):
        return np.asarray(numbers, value.dtype.numpy)
    return _qparam_for(value, numbers).quantize(numbers, value.dtype)


def _qparam_for(value: Value, array: Array) -> QParam:
    """In a stack of samples, the axis that has the scales lies further back."""
    qparam = value.qparam
    assert qparam is not None
    if len(qparam.scale) > 1 and 0 < value.rank < np.ndim(array):
        return qparam.replace(axis=qparam.axis + np.ndim(array) - value.rank)
    return qparam
