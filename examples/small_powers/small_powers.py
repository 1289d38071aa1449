"""Turns small whole powers into products, which are faster and have integer kernels."""

from circle_core import Builder, Option, Pass, Plugin, Rewrite, Value, hookimpl, require
from circle_core.patterns import Pow, scalar, var


class ExpandPower(Rewrite):
    """x ** n  =  x * x * ... * x"""

    name = "expand_power"
    pattern = Pow(var("x"), scalar(name="exponent"))

    def replace(self, build: Builder, x: Value, exponent: Value) -> Value:
        n = exponent.data.item()
        require(n in range(2, self.context.options["max_power"] + 1), f"the exponent is {n}")
        product = x
        for _ in range(int(n) - 1):
            product = build.mul(product, x)
        return product


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], after=["fuse"])  # which looks for powers in norms


@hookimpl
def circle_passes() -> list[type[Pass]]:
    return [ExpandPower]


@hookimpl
def circle_options() -> list[Option]:
    return [Option("max_power", "the highest power to expand (default: 3)", type=int, default=3)]
