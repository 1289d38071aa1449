"""Evens out the ranges of channels: between two layers, and around the layers of a transformer."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["refine", "widen_norms"],
        job="winning back accuracy",
        when=lambda pipeline: str(pipeline.options.get("effort")).strip().lower() == "high",
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .passes import ApplyEqualization, DetectEqualization, Equalize
    from .prescaling import PrescaleNorms
    from .smoothing import SmoothOutliers

    return [DetectEqualization, ApplyEqualization, Equalize, SmoothOutliers, PrescaleNorms]


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings
