"""Makes a true integer model of one that was trained for quantization, with the trained grids."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["quantization"],
        when=lambda pipeline: pipeline.options.get("quantize"),
    )


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .filters import AdoptTrainedFilters
    from .ranges import AdoptTrainedRanges
    from .roundings import UnifyRoundings
    from .whole import QuantizeAsTrained

    return [AdoptTrainedFilters, UnifyRoundings, AdoptTrainedRanges, QuantizeAsTrained]
