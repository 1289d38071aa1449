"""Removes what does nothing or is done twice, and puts operators into their canonical forms."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import dead, identities

    return [dead.RemoveDeadNodes, *identities.PASSES]
