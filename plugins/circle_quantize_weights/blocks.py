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
    rows, _ = matrix.static_shape
    pieces = [slice(start, start + _ROWS) for start in range(0, rows, _ROWS)]

    def best_scales(data: Array) -> Array:
        blocks = data.reshape(rows, -1, size)
        by_column = (blocks[piece].transpose(1, 2, 0) for piece in pieces)
        grids = in_parallel(lambda piece: BLOCKS.best_grid(np.ascontiguousarray(piece)), by_column)
        return np.vstack([grid.scale[:, 0].T for grid in grids])

    def integers(data: Array) -> Array:
        blocks = data.reshape(rows, -1, size)
        grids = (BLOCKS.grid_with(scales[piece, :, None]) for piece in pieces)
        return np.vstack(list(map(BLOCKS.encode, (blocks[piece] for piece in pieces), grids)))

    scales = matrix.scan(best_scales).astype(np.float16)
    qparam = blockwise_qparam(scales, size, matrix.name)
    return matrix.derive(integers, dtype=BLOCKS.dtype, qparam=qparam)


def _in_float16(scales: Array) -> Array:
    """The nearest that is positive and finite, as the kernels demand."""
    bounded = np.clip(scales, _FLOAT16.smallest_subnormal, _FLOAT16.max)
    return np.asarray(bounded.astype(np.float16), np.float64)
