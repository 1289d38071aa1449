"""The arithmetic: from a range to a grid, and from numbers to the integers on it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import attrs
import numpy as np

from circle_core import Array, DType, QParam, Rounding

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_LEAST_RANGE = 1e-9
"""Keeps the scale of a constant tensor positive."""


class Grid(NamedTuple):
    """Parameters as arrays that broadcast against the tensor, with the least and greatest level."""

    scale: Array
    zero_point: Array
    low: Array
    high: Array

    def qparam(self, axis: int | None = None) -> QParam:
        """The parameters as a tensor carries them, varying along `axis` if at all."""
        return QParam(self.scale, self.zero_point, axis or 0)


@attrs.frozen
class Encoding:
    """How real numbers become integers of one type, by LiteRT's formulas.

    For other scales, such as powers of two, override `scale`: all else follows from it.

    Attributes:
        symmetric: Whether the zero point is 0, and the type's lowest integer unused.
        bits: How many of the type's bits may be used, if not all.
        least_scale: A floor under the scale.
    """

    dtype: DType
    symmetric: bool = attrs.field(default=False, kw_only=True)
    bits: int | None = attrs.field(default=None, kw_only=True)
    least_scale: float = attrs.field(default=0.0, kw_only=True)

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest integer that it produces."""
        unused = self.dtype.bits - (self.bits or self.dtype.bits)
        lowest, highest = (limit >> unused for limit in self.dtype.limits)
        return -highest if self.symmetric else lowest, highest

    def scale(self, low: Array, high: Array) -> Array:
        """The step for ranges that include zero, in double precision."""
        lowest, highest = self.limits
        if self.symmetric:
            scale = np.maximum(np.maximum(-low, high), _LEAST_RANGE) / highest
        else:
            scale = np.maximum(high - low, _LEAST_RANGE) / (highest - lowest)
        return np.asarray(np.maximum(scale, self.least_scale))

    def nearest(self, numbers: Array) -> Array:
        """Rounds to whole numbers, halves to even."""
        return Rounding.HALF_EVEN(numbers)

    def grid(self, low: ArrayLike, high: ArrayLike) -> Grid:
        """The grid that covers a range and zero; or for arrays of ranges, one for each."""
        low, high = np.minimum(low, 0, dtype=np.float64), np.maximum(high, 0, dtype=np.float64)
        scale = self.scale(low, high)
        if self.symmetric:
            return self._spanning(scale, np.zeros(scale.shape))
        return self._spanning(scale, self.nearest(self.limits[0] - low / scale))

    def grid_of(self, qparam: QParam, rank: int = 0) -> Grid:
        """Given parameters as a grid, for a tensor of that rank."""
        scale, zero_point = np.broadcast_arrays(*qparam.broadcast(rank))
        return self._spanning(scale.astype(np.float64), zero_point)

    def fit(self, low: float, high: float) -> QParam:
        """An activation's parameters. They remember the range."""
        return self.grid(low, high).qparam().replace(min=low, max=high)

    def encode(self, numbers: Array, grid: Grid) -> Array:
        """The integers of the nearest levels."""
        steps = np.clip(numbers, grid.low, grid.high) / grid.scale
        return self.nearest(steps + grid.zero_point.astype(np.float32)).astype(self.dtype.numpy)

    def decode(self, integers: Array, grid: Grid) -> Array:
        """The float32 numbers that `integers` stand for."""
        return np.asarray((integers - grid.zero_point).astype(np.float32) * grid.scale)

    def quantize(self, numbers: Array, qparam: QParam) -> Array:
        """The integers for `numbers` under parameters that were fitted to something else."""
        return self.encode(numbers, self.grid_of(qparam, numbers.ndim))

    def _spanning(self, scale: Array, zero_point: Array) -> Grid:
        ends = ((float(limit) - zero_point) * scale for limit in self.limits)
        with np.errstate(over="ignore"):
            low, high = (np.asarray(end, np.float32) for end in ends)
        return Grid(np.asarray(scale, np.float32), np.asarray(zero_point, np.int64), low, high)


@attrs.frozen
class OneEncoding(Encoding):
    """ONE's formulas: it multiplies by the scale's reciprocal, and rounds halves away from zero."""

    def scale(self, low: Array, high: Array) -> Array:
        scale = super().scale(low, high)
        return np.asarray(scale.astype(np.float32) if self.symmetric else scale, np.float64)

    def nearest(self, numbers: Array) -> Array:
        return Rounding.HALF_AWAY(numbers)

    def encode(self, numbers: Array, grid: Grid) -> Array:
        from_origin = numbers if self.symmetric else numbers - grid.low
        steps = np.asarray(from_origin * np.reciprocal(grid.scale))
        steps.clip(*map(float, self.limits), out=steps)
        return self.nearest(steps).astype(self.dtype.numpy)

    def decode(self, integers: Array, grid: Grid) -> Array:
        from_origin = integers.astype(np.float32) * grid.scale
        return np.asarray(from_origin if self.symmetric else from_origin + grid.low)

    def quantize(self, numbers: Array, qparam: QParam) -> Array:
        scale, zero_point = qparam.broadcast(numbers.ndim)
        steps = self.nearest(np.multiply(numbers, np.reciprocal(scale), dtype=np.float64))
        return np.asarray(np.clip(steps + zero_point, *self.limits), self.dtype.numpy)
