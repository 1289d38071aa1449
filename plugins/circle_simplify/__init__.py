"""Removes what does nothing or is done twice, and puts operators into their canonical forms."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.OPTIMISE, requires=["inference"], default=True)


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import (
        canonical,
        chains,
        clamps,
        custom,
        dead,
        duplicates,
        identities,
        idle_clamps,
        interface,
        one_names,
        pieces,
        quantization,
    )

    return [
        *interface.PASSES,
        dead.RemoveDeadNodes,
        *custom.PASSES,
        *identities.PASSES,
        *quantization.PASSES,
        *clamps.PASSES,
        *one_names.PASSES,
        *chains.PASSES,
        *pieces.PASSES,
        *canonical.PASSES,
        *duplicates.PASSES,
        idle_clamps.RemoveIdleClamps,
    ]
