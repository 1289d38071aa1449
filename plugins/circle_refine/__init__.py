"""Chooses ranges, weights and biases by the error that they cause, at no cost to the model."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        requires=["quantize_weights", "report"],
        job="winning back accuracy",
        when=lambda pipeline: str(pipeline.options.get("effort")).strip().lower() == "high",
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .passes import GPTQ, ClipWeights, CorrectBias
    from .ranges import ClipActivations, WidenActivations

    return [ClipActivations, WidenActivations, ClipWeights, GPTQ, CorrectBias]


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings
