"""Fuses affine operators and activations into their neighbours, and recognises composites."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["inference"], after=["simplify", "fold"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from . import activations, into_producer

    return [*into_producer.PASSES, *activations.PASSES]
