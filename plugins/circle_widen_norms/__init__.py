"""Gives a transformer's norms the bits that its outliers call for."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["quantization", "quantize_weights"],
        when=lambda pipeline: pipeline.options.get("quantize"),
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .widening import WidenNorms

    return [WidenNorms]
