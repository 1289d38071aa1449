"""ONE's schemes, with its formulas to the last bit."""

from __future__ import annotations

import attrs
import numpy as np

from circle_core import Array, DType, Node, QParam, ops

from .encoding import Encoding, Grid
from .rules import is_real
from .scheme import Scheme


@attrs.frozen
class OneEncoding(Encoding):
    """Multiplies by the scale's reciprocal, and rounds halves away from zero."""

    def scale(self, low: Array, high: Array) -> Array:
        scale = super().scale(low, high)
        return np.asarray(scale.astype(np.float32) if self.symmetric else scale, np.float64)

    def nearest(self, numbers: Array) -> Array:
        return np.asarray(np.trunc(_pushed_outward(numbers)))

    def encode(self, numbers: Array, grid: Grid) -> Array:
        from_origin = numbers if self.symmetric else numbers - grid.low
        steps = np.asarray(from_origin * np.reciprocal(grid.scale))
        steps.clip(*map(float, self.limits), out=steps)
        return _pushed_outward(steps).astype(self.dtype.numpy)

    def decode(self, integers: Array, grid: Grid) -> Array:
        from_origin = integers.astype(np.float32) * grid.scale
        return np.asarray(from_origin if self.symmetric else from_origin + grid.low)

    def quantize(self, numbers: Array, qparam: QParam) -> Array:
        scale, zero_point = qparam.broadcast(numbers.ndim)
        steps = self.nearest(np.multiply(numbers, np.reciprocal(scale), dtype=np.float64))
        return np.asarray(np.clip(steps + zero_point, *self.limits), self.dtype.numpy)


def _pushed_outward(numbers: Array) -> Array:
    """The numbers moved so that cutting off their fractions rounds them."""
    # A whole half would carry the greatest number below 0.5 up to 1.
    half = np.nextafter(0.5, 0, dtype=numbers.dtype)
    pushed = np.asarray(np.copysign(half, numbers))
    pushed += numbers
    return pushed


def _supports(node: Node) -> bool:
    if isinstance(node, ops.Cast):  # to an integer it would cast the level, not the number
        return not is_real(node.input)
    if isinstance(node, ops.Conv2D | ops.DepthwiseConv2D | ops.TransposeConv):
        return node.filter.is_constant
    return True


_UINT8 = OneEncoding(DType.UINT8, least_scale=1e-5)
_INT16 = OneEncoding(DType.INT16, symmetric=True, least_scale=1e-8)

UINT8 = Scheme(
    name="uint8",
    family="circle",
    activations=_UINT8,
    weights=_UINT8,
    bias=OneEncoding(DType.INT32, symmetric=True),
    layer_wise=[ops.FullyConnected],  # onert takes the first channel's scale for all, unawares
    supports=_supports,
    fixed={ops.Logistic: (1 / 256, 0), ops.Tanh: (1 / 128, 128), ops.Softmax: (1 / 255, 0)},
    integer_scales=True,
    unit_vectors=True,
    rescales=[ops.Concatenation],
)
INT16 = attrs.evolve(
    UINT8,
    name="int16",
    activations=_INT16,
    weights=_INT16,
    bias=OneEncoding(DType.INT64, symmetric=True),
    granularities=["channel"],
    layer_wise=[],
    fixed={ops.Logistic: (1 / 32768, 0), ops.Tanh: (1 / 32768, 0), ops.Softmax: (1 / 32767, 0)},
    rescales=[],
)
WEIGHTS_ONLY = [
    Scheme(
        name=f"w{weights.dtype.bits}", family="weights", weights=weights, granularities=["channel"]
    )
    for weights in (
        OneEncoding(DType.INT4, symmetric=True, least_scale=1e-5),
        OneEncoding(DType.INT8, symmetric=True, least_scale=1e-5),
        _INT16,
    )
]

SCHEMES = [UINT8, INT16, *WEIGHTS_ONLY]
