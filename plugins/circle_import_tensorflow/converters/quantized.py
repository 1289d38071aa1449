"""The rounding that quantization-aware training leaves. A pass then makes the model integer."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from circle_core import Builder, DType, QParam, Value, require
from circle_importing.api import Converter, elementwise


def rounded(
    build: Builder,
    x: Value,
    *,
    min: ArrayLike = -6.0,
    max: ArrayLike = 6.0,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Value:
    """To evenly spaced levels from `min` to `max`, which are shifted so that zero is one of them."""
    low, high = np.asarray(min, np.float32), np.asarray(max, np.float32)
    require(2 <= num_bits <= 16, f"it rounds to {num_bits} bits")
    require(np.all(np.isfinite(low) & np.isfinite(high) & (low < high)), "its range is empty")
    if num_bits == 8 and low.size == 1 and not x.is_constant:
        return build.fake_quant(
            x, min=low.item(), max=high.item(), num_bits=8, narrow_range=narrow_range
        )
    steps = 2**num_bits - 1 - narrow_range
    scale = (high - low) / np.float32(steps)
    zero = np.clip(np.floor(-low / scale + 0.5), 0, steps)
    exact = build.add(build.div(x, scale), zero)
    levels = build.floor(build.add(elementwise.clipped(build, exact, 0, steps), 0.5))
    if num_bits > 8 or not levels.is_constant:  # int8 cannot stand for these, so they stay float
        return build.mul(build.sub(levels, zero), scale)
    first = -(2 ** (num_bits - 1)) + narrow_range
    qparam = QParam(scale, zero + first, x.rank - 1 if low.size > 1 else 0)
    return build.dequantize(build.constant(levels.data + first, DType.INT8, qparam=qparam))


def rounded_by_inputs(
    build: Builder,
    x: Value,
    low: Value,
    high: Value,
    *,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> Value:
    require(low.is_constant and high.is_constant, "its range is computed")
    return rounded(
        build, x, min=low.data, max=high.data, num_bits=num_bits, narrow_range=narrow_range
    )


CONVERTERS: dict[str, Converter] = {
    "FakeQuantWithMinMaxArgs": rounded,
    "FakeQuantWithMinMaxVars": rounded_by_inputs,
    "FakeQuantWithMinMaxVarsPerChannel": rounded_by_inputs,
}
