"""Lowers the cost of kernels that tie their results' quantization to their operands'."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["quantization"],
        when=lambda pipeline: pipeline.options.get("quantize"),
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .joins import ShareJoinedRanges
    from .untying import UntieResults

    return [UntieResults, ShareJoinedRanges]
