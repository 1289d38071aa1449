"""Computes at compile time what depends only on constants."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.OPTIMISE,
        requires=["inference", "interpreter"],
        after=["simplify"],
        default=True,
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import constants, control, one_names, shapes

    return [*one_names.PASSES, *constants.PASSES, *shapes.PASSES, *control.PASSES]
