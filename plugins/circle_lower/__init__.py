"""Spells out the operators that the target lacks."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["inference"], after=["simplify", "fold", "fuse", "layout"], default=True
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import elementwise, layers, norms, recurrent

    return [*elementwise.PASSES, *norms.PASSES, *layers.PASSES, *recurrent.PASSES]
