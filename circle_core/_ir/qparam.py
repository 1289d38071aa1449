"""Quantization records."""

from __future__ import annotations

import dataclasses
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .types import Array

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from .value import Value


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

    @property
    def is_per_tensor(self) -> bool:
        return len(self.scale) == 1 and len(self.zero_point) == 1

    @property
    def grid(self) -> tuple[Any, ...]:
        """What gives integers their meaning: equal grids need no conversion between them."""
        return self.scale, self.zero_point, self.axis if len(self.scale) > 1 else 0, self.details

    def replace(self, **changes: Any) -> QParam:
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

    def dequantize(self, integers: Array) -> Array:
        """The float32 numbers that `integers` stand for."""
        scale, zero_point = self.broadcast(integers.ndim)
        exact = np.float32 if integers.itemsize <= 2 else np.float64
        return np.asarray((integers.astype(exact) - zero_point.astype(exact)) * scale, np.float32)
