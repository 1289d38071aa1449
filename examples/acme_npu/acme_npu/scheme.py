"""Symmetric int8 with scales that are powers of two, so that the device rescales by shifting."""

import numpy as np

from circle_core import Array, DType
from circle_quantization.api import Encoding, Scheme


class PowersOfTwo(Encoding):
    def scale(self, low: Array, high: Array) -> Array:
        return np.asarray(np.exp2(np.ceil(np.log2(super().scale(low, high)))))


INT8 = PowersOfTwo(DType.INT8, symmetric=True)
SCHEME = Scheme(name="acme8", family="acme", activations=INT8, weights=INT8)
