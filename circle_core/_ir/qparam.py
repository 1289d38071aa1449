"""Quantization records."""

from __future__ import annotations

import dataclasses
import enum
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._errors import ModelError
from .types import Array, DType

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .value import Value


class Rounding(enum.Enum):
    """Where a number goes that lies halfway between two whole ones."""

    HALF_AWAY = enum.auto()
    """From zero, as in the runtimes' kernels and in ONE."""
    HALF_EVEN = enum.auto()
    """As in ONNX and numpy."""

    def __call__(self, numbers: Array) -> Array:
        """The nearest whole numbers, in the same float type."""
        if self is Rounding.HALF_EVEN:
            return np.asarray(np.rint(numbers))
        # A whole half would carry the greatest number below 0.5 up to 1.
        pushed = np.asarray(np.copysign(np.nextafter(0.5, 0, dtype=numbers.dtype), numbers))
        pushed += numbers
        return np.asarray(np.trunc(pushed, out=pushed))


class QuantizationDetails(NamedTuple):
    """An encoding that overrides scale and zero point: Custom, MX, Blockwise or MultiAxis."""

    kind: str
    fields: tuple[tuple[str, Any], ...]
    """The schema's fields by name. `scales` and `zero_points` are values, or None."""

    @property
    def values(self) -> list[Value]:
        """The tensors that it refers to, which no operator reads."""
        named = dict(self.fields)
        return [value for name in ("scales", "zero_points") if (value := named.get(name))]


def _listed(numbers: ArrayLike, dtype: type[np.generic]) -> tuple[Any, ...]:
    return tuple(np.asarray(numbers, dtype).ravel().tolist())


@dataclasses.dataclass(frozen=True, init=False)
class QParam:
    """`real = scale * (q - zero_point)`, with one pair for the tensor or one per index of `axis`.

    Blockwise weights have a pair for each run of elements along the last axis, in `details`.
    A float tensor carries only `min` and `max`: the range that calibration saw. Each list may be
    given as a number or an array, and is rounded to the type that a file stores.
    """

    scale: tuple[float, ...]
    zero_point: tuple[int, ...]
    axis: int
    min: tuple[float, ...]
    max: tuple[float, ...]
    details: QuantizationDetails | None

    def __init__(
        self,
        scale: ArrayLike = (),
        zero_point: ArrayLike = (),
        axis: int = 0,
        *,
        min: ArrayLike = (),
        max: ArrayLike = (),
        details: QuantizationDetails | None = None,
    ) -> None:
        vars(self).update(
            scale=_listed(scale, np.float32),
            zero_point=_listed(zero_point, np.int64),
            axis=axis,
            min=_listed(min, np.float32),
            max=_listed(max, np.float32),
            details=details,
        )

    @staticmethod
    def blockwise(scales: Value, block_size: int) -> QParam:
        """No zero point, and one element of `scales` for each run of elements along the last axis."""
        fields = ("scales", scales), ("zero_points", None), ("block_size", block_size)
        return QParam(details=QuantizationDetails("Blockwise", fields))

    @property
    def block_size(self) -> int | None:
        """How many neighbouring elements share a scale; None unless it is blockwise."""
        return self._blockwise.get("block_size")

    @property
    def block_scales(self) -> Value | None:
        """The tensor that holds the scales, if it is blockwise."""
        return self._blockwise.get("scales")

    @property
    def _blockwise(self) -> dict[str, Any]:
        details = self.details
        return dict(details.fields) if details and details.kind == "Blockwise" else {}

    @property
    def is_per_tensor(self) -> bool:
        """Whether one scale and one zero point serve all elements."""
        return len(self.scale) == 1 and len(self.zero_point) == 1

    @property
    def grid(self) -> tuple[Any, ...]:
        """What gives integers their meaning: equal grids need no conversion between them."""
        return self.scale, self.zero_point, self.axis if len(self.scale) > 1 else 0, self.details

    def replace(self, **changes: Any) -> QParam:
        """A copy that differs in these fields."""
        return dataclasses.replace(self, **changes)

    def with_integer_scale(self) -> QParam:
        """Rounds the scale up to a whole number, for results that are whole numbers."""
        return self.replace(scale=[max(1, math.ceil(scale)) for scale in self.scale])

    def broadcast(self, rank: int) -> tuple[Array, Array]:
        """Scale and zero point, shaped to combine with a tensor of that rank."""

        def along_axis(numbers: Array) -> Array:
            if numbers.size == 1:
                return numbers.reshape(())
            return numbers.reshape([-1 if axis == self.axis else 1 for axis in range(rank)])

        zero_point = np.array(self.zero_point or 0, np.int64)
        return along_axis(np.array(self.scale, np.float32)), along_axis(zero_point)

    def quantize(
        self,
        numbers: Array,
        dtype: DType,
        *,
        rounding: Rounding = Rounding.HALF_AWAY,
        limits: tuple[int, int] | None = None,
    ) -> Array:
        """The integers nearest to `numbers`, within `limits` or else those of `dtype`."""
        grouped, scale, zero_point = self._grouped(np.asarray(numbers))
        steps = rounding(np.asarray(grouped / scale, _exact_type(dtype.bits)))
        steps += zero_point.astype(steps.dtype)
        low, high = limits or dtype.limits
        if np.isnan(steps.min(initial=0)):
            steps[np.isnan(steps)] = low
        return steps.clip(low, high, out=steps).astype(dtype.numpy).reshape(np.shape(numbers))

    def dequantize(self, integers: Array) -> Array:
        """The float32 numbers that `integers` stand for."""
        grouped, scale, zero_point = self._grouped(integers)
        numbers = grouped.astype(_exact_type(8 * integers.itemsize))
        if zero_point.any():
            numbers -= zero_point.astype(numbers.dtype)
        numbers *= scale
        return np.asarray(numbers, np.float32).reshape(integers.shape)

    def _grouped(self, array: Array) -> tuple[Array, Array, Array]:
        """The array, the scale and the zero point, shaped to combine with each other."""
        if self.details is None:
            return array, *self.broadcast(array.ndim)
        fields = self._blockwise
        if not fields or fields.get("block_shape"):
            raise ModelError(f"quantization of the kind {self.details.kind} cannot be decoded")
        zero_points = fields["zero_points"].data if fields.get("zero_points") else np.zeros(1)
        scales = fields["scales"].data.astype(np.float32)
        blocks = array.reshape(-1, fields["block_size"])
        return blocks, scales.reshape(-1, 1), zero_points.reshape(-1, 1)


def _exact_type(bits: int) -> type[np.floating[Any]]:
    """The narrowest float that holds every integer of that width."""
    return np.float32 if bits <= 16 else np.float64
