"""Checks that each tensor has as many scales as its place and the granularity call for."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.VERIFY,
        requires=["quantization"],
        when=lambda pipeline: pipeline.options.get("quantize"),
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .verify import VerifyGranularity

    return [VerifyGranularity]
