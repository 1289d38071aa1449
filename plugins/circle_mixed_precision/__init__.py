"""Finds the few operators that need more bits."""

from circle_core import Context, Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["refine", "quantize_weights"], job="winning back accuracy")


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .patterns import WidenLayerNormVariance, WidenSoftmaxExponent
    from .stages import BisectDepth, CheckSqnr, MeetSqnr

    return [WidenLayerNormVariance, WidenSoftmaxExponent, BisectDepth, MeetSqnr, CheckSqnr]


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_required_sqnr(context: Context) -> float | None:
    from .settings import Settings

    return context.settings(Settings).min_sqnr
