"""Operators that do nothing. That type, shape and quantization stay is the driver's check."""

from __future__ import annotations

from circle_core import Builder, Pass, Rewrite, Value
from circle_core.patterns import Add, Cast, Div, Mul, Pattern, constant, var

x = var("x")


def filled_with(number: int) -> Pattern:
    return constant().where(lambda value: (value.data == number).all())


class Bypass(Rewrite):
    def replace(self, build: Builder, x: Value) -> Value:
        return x


class RemoveUnnecessaryAdd(Bypass):
    """x + 0  =  x"""

    name = "remove_unnecessary_add"
    also_known_as = "RemoveUnnecessaryAddPass"
    pattern = Add(x, filled_with(0))


class RemoveUnnecessaryMul(Bypass):
    """x * 1  =  x"""

    name = "remove_unnecessary_mul"
    also_known_as = "RemoveUnnecessaryMulPass"
    pattern = Mul(x, filled_with(1))


class RemoveUnnecessaryDiv(Bypass):
    """x / 1  =  x"""

    name = "remove_unnecessary_div"
    also_known_as = "RemoveUnnecessaryDivPass"
    pattern = Div(x, filled_with(1))


class RemoveUnnecessaryCast(Bypass):
    """cast(x, the type of x)  =  x"""

    name = "remove_unnecessary_cast"
    also_known_as = "RemoveUnnecessaryCastPass"
    pattern = Cast(x)


PASSES: list[type[Pass]] = [
    RemoveUnnecessaryAdd,
    RemoveUnnecessaryMul,
    RemoveUnnecessaryDiv,
    RemoveUnnecessaryCast,
]
