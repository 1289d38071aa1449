"""Quantizes activations, the constants among them, and the model's inputs and outputs."""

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
    from .activations import QuantizeActivations
    from .cleanup import EraseRanges, MergeConversions
    from .constants import QuantizeConstants
    from .indices import KeepIndicesExact
    from .interface import SetInterfaceTypes
    from .masks import NarrowMasks
    from .poles import KeepPolesFloat
    from .saturation import NarrowSaturatedRanges
    from .special import QuantizeSpecialActivations
    from .widening import WidenVanishingRanges

    return [
        KeepIndicesExact,
        NarrowMasks,
        KeepPolesFloat,
        NarrowSaturatedRanges,
        WidenVanishingRanges,
        QuantizeActivations,
        QuantizeConstants,
        QuantizeSpecialActivations,
        SetInterfaceTypes,
        MergeConversions,
        EraseRanges,
    ]
