"""Quantizes activations, the constants among them, and the model's inputs and outputs."""

from circle_core import Option, Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["quantization"], when=lambda pipeline: pipeline.options.get("quantize"))


@hookimpl
def circle_options() -> list[Option]:
    types = "such as float32, if not the scheme's; or a list with one for each"
    return [
        Option("input_type", f"the type of the model's inputs, {types}", metavar="TYPE"),
        Option("output_type", f"the type of the model's outputs, {types}", metavar="TYPE"),
        Option("keep_ranges", "leave the calibrated ranges in the quantized model", type=bool),
    ]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .activations import QuantizeActivations
    from .cleanup import EraseRanges, MergeConversions
    from .constants import QuantizeConstants
    from .interface import SetInterfaceTypes
    from .masks import NarrowMasks
    from .special import QuantizeSpecialActivations
    from .widening import WidenVanishingRanges

    return [
        NarrowMasks,
        WidenVanishingRanges,
        QuantizeActivations,
        QuantizeConstants,
        QuantizeSpecialActivations,
        SetInterfaceTypes,
        MergeConversions,
        EraseRanges,
    ]
