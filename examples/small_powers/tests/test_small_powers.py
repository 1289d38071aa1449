import pytest
from small_powers import ExpandPower

from circle_core import Pipeline
from circle_core.testing import assert_rewrites, assert_unchanged, f32, trace


def power(exponent):
    return trace(lambda g, x: g.pow(x, exponent), f32(2, 5))


def test_a_cube_becomes_two_products():
    assert_rewrites(ExpandPower(), power(3), into=["Mul", "Mul"])


@pytest.mark.parametrize("exponent", [2.5, -2, 4, [2, 2, 2, 2, 3]])
def test_other_powers_stay(exponent):
    assert_unchanged(ExpandPower(), power(exponent))


def test_the_option_raises_the_limit():
    pipeline = Pipeline(plugins=["small_powers"], options={"max_power": 4})
    assert_rewrites(pipeline, power(4), into=["Mul"] * 3)
