"""Spells out the operators that the target lacks."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.LOWER, requires=["inference"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import (
        broadcasts,
        conversions,
        convolutions,
        elementwise,
        moving,
        norms,
        one_names,
        picking,
        products,
        ranks,
        recurrent,
        reductions,
        weights,
    )  # fmt: skip

    # The first that applies wins, so those that keep an operator precede those that replace it.
    families = (
        one_names, weights, ranks, moving, picking, broadcasts, elementwise, reductions, norms,
        convolutions, products, recurrent, conversions,
    )  # fmt: skip
    return [kind for family in families for kind in family.PASSES]
