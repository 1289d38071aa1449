"""Where LiteRT's integer kernels overflow, or are far coarser than their type.

Each bound follows from the kernel's source. A sweep of sizes and ranges found which ones matter.
"""

from __future__ import annotations

import itertools
import math

from circle_core import DType, Kernel, Node, Precision, Value, ops
from circle_core.kernels import BYTES, INT8, INT16, QUANTIZED

from .scales import reach_of, scale_of

_INT16_LIMIT, _INT32_LIMIT = 2**15, 2**31
_WIDE_SUM_LIMIT = 2**47
"""What the kernels that sum in 64 bits can rescale."""
_TABLE_STEP = 128
"""An int16 function is interpolated in a table that has an entry for so many levels."""
_LONGEST_SOFTMAX = 256
"""Its table ends at exp(-10), which all smaller terms count as: so many can be 1% of the sum."""
_LONGEST_RUN = 2 * 16 * 256
"""With AVX2, XNNPACK adds neighbouring bytes up in two registers of 16 int16 lanes, good for 256 each."""
_RATIO_UNIT = 1024
"""ResizeBilinear holds the ratio of the sizes in 10 bits."""
_GREATEST_DRIFT = {Precision.INT8: 1 / 64, Precision.INT16: 1 / 256}
"""In pixels of the input. On white noise these leave 33 and 45 dB."""


def _row_length(value: Value) -> int:
    return math.prod(value.default_shape[-1:])


def long_sum(node: ops.Reduction | ops.AveragePool2D) -> str | None:
    if isinstance(node, ops.AveragePool2D):
        count = node.filter_h * node.filter_w
    elif node.axis.is_constant and node.input.rank:
        count = math.prod(node.input.default_shape[axis] for axis in node.axes)
    else:
        return None
    largest = _INT16_LIMIT if node.input.dtype is DType.INT16 else 2**8
    return f"a sum of {count} elements, which overflows" if count * largest > _INT32_LIMIT else None


def long_run(node: ops.Reduction) -> str | None:
    summed = node.axes if node.axis.is_constant and node.input.rank else ()
    innermost = itertools.takewhile(summed.__contains__, reversed(range(node.input.rank)))
    count = math.prod(node.input.default_shape[axis] for axis in innermost)
    return f"a sum of {count} neighbours, which overflows" if count > _LONGEST_RUN else None


def long_norm(node: ops.L2Normalization) -> str | None:
    count = _row_length(node.input)
    return f"a sum of {count} squares, which overflows" if count * 255**2 >= _INT32_LIMIT else None


def sum_without_bias(node: ops.FullyConnected) -> str | None:
    """Only an int64 bias makes it sum in 64 bits."""
    is_safe = _row_length(node.filter) * _INT16_LIMIT * 127 < _INT32_LIMIT
    return None if node.bias or is_safe else "long rows and no bias, so that the sums overflow"


def large_products(node: ops.Linear | ops.BatchMatMul) -> str | None:
    x, y = (node.input, node.filter) if isinstance(node, ops.Linear) else (node.x, node.y)
    limit = _WIDE_SUM_LIMIT if x.dtype is DType.INT16 else _INT32_LIMIT
    largest = min(reach_of(node.result), _greatest_result(node))
    return "sums that overflow" if largest >= limit * scale_of(x) * scale_of(y) else None


def far_beyond_the_clamp(node: ops.Add | ops.Mul | ops.Linear) -> str | None:
    """The result wraps around before it is clamped. Without a clamp its grid would have room."""
    limit = _INT32_LIMIT if node.result.dtype is DType.INT16 else _INT16_LIMIT
    is_clamped = node.options.get("activation") in ops.CLAMPS
    wraps = is_clamped and _greatest_result(node) >= limit * scale_of(node.result)
    return "operands so far beyond its activation that it overflows" if wraps else None


def _greatest_result(node: ops.Add | ops.Mul | ops.Linear | ops.BatchMatMul) -> float:
    """What its operands' grids allow, before any clamp."""
    if isinstance(node, ops.Add):
        return reach_of(node.x) + reach_of(node.y)
    if isinstance(node, ops.Linear):
        x, y = node.input, node.filter
        summed = [length for axis, length in enumerate(y.shape) if axis != node.output_axis]
    else:
        x, y = node.x, node.y
        summed = list(x.shape[-1 - node.adj_x :][:1]) if isinstance(node, ops.BatchMatMul) else []
    return math.prod(length or math.inf for length in summed) * reach_of(x) * reach_of(y)


def distant_clamp(node: ops.Activated) -> str | None:
    _, ceiling = ops.CLAMPS.get(node.activation, (-math.inf, math.inf))
    overflows = _INT32_LIMIT * scale_of(node.result) <= ceiling < math.inf
    return "a result too small for its activation's bound" if overflows else None


def steep_near_zero(node: ops.Rsqrt | ops.Log) -> str | None:
    """Two steps from zero the table is off by 1%, and within the first it is of no use."""
    least = min(node.input.qparam.min, default=math.nan) if node.input.qparam else math.nan
    is_coarse = least < 2 * _TABLE_STEP * scale_of(node.input)
    return "a range too wide for its table" if is_coarse else None


def long_steps(node: ops.Exp | ops.Gelu) -> str | None:
    """Steps of 0.39 left Exp 29 dB and Gelu 42, and the error falls with their square."""
    longest = 1 / 8 if isinstance(node, ops.Exp) else 1 / 2
    is_coarse = _TABLE_STEP * scale_of(node.input) > longest
    return "a range too wide for its table" if is_coarse else None


def coarse_softmax(node: ops.Softmax) -> str | None:
    count = _row_length(node.input)
    spread = 2 * reach_of(node.input) * node.beta
    if count * _INT16_LIMIT > _INT32_LIMIT or (count > _LONGEST_SOFTMAX and spread > 10):
        return f"rows of {count}, too long for its table"
    # It scales each difference so that 10 becomes 2¹⁶.
    return "a range that overflows" if spread / 10 * 2**16 >= _INT32_LIMIT else None


def awkward_ratio(node: ops.ResizeBilinear) -> str | None:
    drift = 0.0
    for before, after in zip(node.input.shape[1:3], node.result.shape[1:3], strict=False):
        if before and after and after > 1:
            ratio = (before - node.align_corners) / (after - node.align_corners)
            drift = max(drift, abs(round(ratio * _RATIO_UNIT) / _RATIO_UNIT - ratio) * after)
    is_off = drift > _GREATEST_DRIFT.get(Precision.of(node), math.inf)
    return f"a ratio that it rounds, and so samples {drift:.2g} pixels off" if is_off else None


FAULTS: list[tuple[Kernel, list[type[Node]]]] = [
    (Kernel(faults=[QUANTIZED.only(long_sum)]), [ops.Mean, ops.Sum, ops.AveragePool2D]),
    (Kernel(faults=[INT8.only(long_run)]), [ops.Mean, ops.Sum]),
    (Kernel(faults=[BYTES.only(long_norm)]), [ops.L2Normalization]),
    (Kernel(faults=[INT16.only(sum_without_bias)]), [ops.FullyConnected]),
    (Kernel(faults=[QUANTIZED.only(large_products)]), [ops.Linear, ops.BatchMatMul]),
    (Kernel(faults=[INT8.only(far_beyond_the_clamp)]), [ops.Add]),
    (Kernel(faults=[QUANTIZED.only(far_beyond_the_clamp)]), [ops.Mul]),
    (Kernel(faults=[INT16.only(far_beyond_the_clamp)]), [ops.Linear]),
    (Kernel(limits=[QUANTIZED.only(distant_clamp)]), [ops.AbsorbsActivation]),
    (Kernel(faults=[INT16.only(steep_near_zero)]), [ops.Rsqrt, ops.Log]),
    (Kernel(faults=[INT16.only(long_steps)]), [ops.Exp, ops.Gelu]),
    (Kernel(faults=[INT16.only(coarse_softmax)]), [ops.Softmax]),
    (Kernel(faults=[awkward_ratio]), [ops.ResizeBilinear]),
]
