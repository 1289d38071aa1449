"""Wins back accuracy that quantization loses, at no cost to the quantized model."""

from __future__ import annotations

from circle_core import Option, Pass, Plugin, hookimpl

from . import mixed, report


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["calibrate", "quantization"],
        when=lambda pipeline: str(pipeline.options.get("effort")).strip().lower() == "high",
    )


@hookimpl
def circle_options() -> list[Option]:
    return [
        Option(
            "effort",
            "high adds the slower passes that win back accuracy; they need --data",
            choices=("normal", "high"),
            default="normal",
        ),
        Option(
            "fme_patterns", "the JSON file of the passes fme_detect and fme_apply", metavar="FILE"
        ),
        *mixed.OPTIONS,
        *report.OPTIONS,
    ]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .equalization.passes import ApplyEqualization, DetectEqualization, Equalize
    from .ranges import ClipActivations, WidenActivations
    from .trial import KeepFloatModel
    from .weights.passes import GPTQ, ClipWeights, CorrectBias

    return [
        *(DetectEqualization, ApplyEqualization, Equalize),
        *(KeepFloatModel, ClipActivations, WidenActivations, ClipWeights, GPTQ, CorrectBias),
        *mixed.passes(),
        *report.passes(),
    ]
