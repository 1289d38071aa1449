import attrs
import numpy as np
import pytest

from circle_core import Context, DType, QParam, Value
from circle_core.testing import randn
from circle_quantization.api import Encoding, Recipe, encoded, extremes

SCHEMES = {scheme.name: scheme for scheme in Recipe(Context.standalone()).schemes}


@pytest.mark.parametrize(
    ("scheme", "low", "high", "scale", "zero_point"),
    [
        ("uint8", -1, 3, 4 / 255, 64),
        ("uint8", 2, 3, 3 / 255, 0),
        ("uint8", -3, -2, 3 / 255, 255),
        ("uint8", 0, 0, 1e-5, 0),
        ("uint8", -0.001, -0.0005, 1e-5, 100),
        ("int16", -4, 1, 4 / 32767, 0),
        ("int16", 0, 0, 1e-8, 0),
        ("int8", -1, 3, 4 / 255, -64),
        ("int8", 0, 0, 1e-9 / 255, -128),
        ("int16x8", -1, 3, 3 / 32767, 0),
    ],
)
def test_parameters_of_a_range(scheme, low, high, scale, zero_point):
    qparam = SCHEMES[scheme].activations.fit(low, high)
    assert qparam == QParam(scale, zero_point, min=low, max=high)


@pytest.mark.parametrize(
    ("scheme", "expected"),
    [("int16", [1, 2, 3, -1, 0, 32767, -32767]), ("int16x8", [0, 2, 2, 0, 0, 32767, -32767])],
)
def test_halves_and_saturation(scheme, expected):
    numbers = np.array([0.5, 1.5, 2.5, -0.5, 0.49999997, 1e9, -np.inf], np.float32)
    encoding, unit = SCHEMES[scheme].activations, QParam(1, 0)
    assert encoding.quantize(numbers, unit).tolist() == expected
    assert encoding.encode(numbers, encoding.grid_of(unit)).tolist() == expected


@pytest.mark.parametrize("scheme", [name for name in SCHEMES if name != "float16"])
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_large_constant_is_within_half_a_step(scheme, axis):
    encoding = SCHEMES[scheme].weights
    constant = Value.constant(randn(300, 500) * randn(300, 1) + randn(500))
    grid = encoding.grid(*extremes(constant, axis))
    integers = encoded(constant, encoding, grid, axis)
    error = np.abs(integers.qparam.dequantize(integers.data) - constant.data)
    assert np.all(error <= 0.51 * grid.scale)


def test_overriding_the_scale_is_enough_for_powers_of_two():
    @attrs.frozen
    class PowerOfTwo(Encoding):
        def scale(self, low, high):
            return 2 ** np.ceil(np.log2(super().scale(low, high)))

    encoding = PowerOfTwo(DType.INT8, symmetric=True)
    qparam = encoding.fit(-3, 1)
    assert qparam.scale == (1 / 32,)
    assert encoding.quantize(np.array([-3, 1], np.float32), qparam).tolist() == [-96, 32]
