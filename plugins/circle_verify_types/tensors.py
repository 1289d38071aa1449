"""The faults that a tensor shows by itself, and the words for its parameters."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from circle_core import Array, Value
from circle_quantization.api import Encoding, Fault

_SHOWN = 3


def unlike(value: Value, encoding: Encoding) -> Iterator[Fault]:
    if value.dtype is not encoding.dtype:
        yield Fault(value, f"the type {value.dtype}", str(encoding.dtype))
    elif encoding.symmetric and value.qparam and any(value.qparam.zero_point):
        yield Fault(value, f"the zero point {brief(value.qparam.zero_point)}", "0")


def meaningless(value: Value) -> Iterator[Fault]:
    if not (value.qparam and value.qparam.scale and value.dtype.is_integer):
        return
    scales = scales_of(value)
    if (unsound := scales[~((scales > 0) & np.isfinite(scales))]).size:
        yield Fault(value, f"the scale {brief(unsound)}", "a positive number")
    lowest, highest = value.dtype.limits
    if strays := [zero for zero in set(value.qparam.zero_point) if not lowest <= zero <= highest]:
        yield Fault(value, f"the zero point {brief(strays)}", f"{lowest} to {highest}")


def scales_of(value: Value) -> Array:
    return np.array(value.qparam.scale if value.qparam else ())


def parameters(value: Value) -> str:
    zero_points = value.qparam.zero_point if value.qparam else ()
    return f"the scale {brief(scales_of(value))} and zero point {brief(zero_points)}"


def brief(numbers: Sequence[float] | Array) -> str:
    shown = [f"{number:.6g}" for number in numbers[:_SHOWN]] + ["..."] * (len(numbers) > _SHOWN)
    return ", ".join(shown) or "none"
