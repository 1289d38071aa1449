"""Cross-layer equalization: evens out the ranges of the channels between two layers."""

from circle_core import Pass, Plugin, hookimpl

from .settings import Settings


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["refine"],
        when=lambda pipeline: str(pipeline.options.get("effort")).strip().lower() == "high",
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .passes import ApplyEqualization, DetectEqualization, Equalize

    return [DetectEqualization, ApplyEqualization, Equalize]


@hookimpl
def circle_settings() -> type:
    return Settings
