"""The scales that limits ask about."""

from __future__ import annotations

import math

from circle_core import Value


def scale_of(value: Value) -> float:
    """The coarsest. It is NaN for floats, and while it isn't known: then no comparison holds."""
    qparam = value.qparam
    return max(qparam.scale) if qparam and qparam.scale and value.is_quantized else math.nan


def reach_of(value: Value) -> float:
    """The greatest size that its grid holds; NaN like `scale_of`."""
    if not (value.qparam and value.qparam.zero_point and value.is_quantized):
        return math.nan
    zero_point = value.qparam.zero_point[0]
    return max(abs(level - zero_point) for level in value.dtype.limits) * scale_of(value)
