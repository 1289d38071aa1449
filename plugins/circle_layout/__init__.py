"""Moves and cancels transposes and reshapes, and changes the layout of tensors and weights."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], after=["simplify", "fold"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import cancel, compose

    return [*compose.PASSES, *cancel.PASSES]
