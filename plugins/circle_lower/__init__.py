"""Spells out the operators that the target lacks."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.LOWER, requires=["inference"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import elementwise, layers, norms, recurrent

    return [*elementwise.PASSES, *norms.PASSES, *layers.PASSES, *recurrent.PASSES]
