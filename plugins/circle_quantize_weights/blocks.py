"""Four-bit weights with a float16 scale for each block, which is the form that LiteRT runs."""

from __future__ import annotations

import attrs
import numpy as np

from circle_core import Array, DType, QParam, Value
from circle_interpreter.api import in_parallel
from circle_quantization.api import Encoding, Grid

from .scales import rounding_errors

_FLOAT16 = np.finfo(np.float16)
_FACTORS = np.linspace(1.08, 0.84, 9, dtype=np.float32)
"""Times the scale that just covers a block. Factors beyond these are hardly ever the best."""
_ROWS = 128
"""A matrix is converted so many rows at a time, which fit the cache and keep all cores busy."""


@attrs.frozen
class BlockEncoding(Encoding):
    """It has no zero point, yet uses the type's lowest integer too."""

    @property
    def limits(self) -> tuple[int, int]:
        return self.dtype.limits

    def scale(self, low: Array, high: Array) -> Array:
        lowest, highest = self.limits
        return _in_float16(np.maximum(low / lowest, high / highest))

    def best_grid(self, blocks: Array, importance: Array | None = None) -> Grid:
        """For each block the grid with the least error. The arguments are `rounding_errors`'s."""
        covering = self.grid(blocks.min(1, keepdims=True), blocks.max(1, keepdims=True))
        best = rounding_errors(blocks, covering, _FACTORS, importance).argmin(0)
        return self.grid_with(_in_float16(covering.scale * _FACTORS[best]))

    def grid_with(self, scales: Array) -> Grid:
        scales = scales.astype(np.float32)
        lowest, highest = self.limits
        return Grid(scales, np.zeros(scales.shape, np.int8), scales * lowest, scales * highest)

    def covers(self, peak: float) -> bool:
        """Whether float16 has precise scales for weights whose greatest magnitude is `peak`."""
        return not peak or float(_FLOAT16.tiny) <= peak / self.limits[1] <= float(_FLOAT16.max)


BLOCKS = BlockEncoding(DType.INT4, symmetric=True)


def blockwise_qparam(scales: Array, size: int, name: str) -> QParam:
    """`scales` is [rows, blocks], for the tensor of that name."""
    return QParam.blockwise(Value.constant(scales, DType.FLOAT16, f"{name}_scales"), size)


def in_blocks(matrix: Value, size: int) -> Value:
    """A float matrix as integers, each row in blocks of `size`."""

    def convert(rows: Array) -> tuple[Array, Array]:
        # With the rows along the last axis, numpy's inner loops are long and so are fast.
        blocks = np.ascontiguousarray(rows.reshape(len(rows), -1, size).transpose(1, 2, 0))
        grid = BLOCKS.best_grid(blocks)
        return BLOCKS.encode(blocks, grid).reshape(-1, len(rows)).T, grid.scale[:, 0].T

    def convert_all(data: Array) -> list[Array]:
        pieces = (data[start : start + _ROWS] for start in range(0, len(data), _ROWS))
        return list(map(np.vstack, zip(*in_parallel(convert, pieces), strict=True)))

    integers, scales = matrix.scan(convert_all)
    qparam = blockwise_qparam(scales, size, matrix.name)
    return Value.constant(integers, BLOCKS.dtype, matrix.name, qparam=qparam)


def _in_float16(scales: Array) -> Array:
    """The nearest that is positive and finite, as the kernels demand."""
    bounded = np.clip(scales, _FLOAT16.smallest_subnormal, _FLOAT16.max)
    return np.asarray(bounded.astype(np.float16), np.float64)
