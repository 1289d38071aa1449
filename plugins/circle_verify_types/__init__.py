"""Checks the types and the parameters of a quantized model against what its kernels demand."""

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
    from .verify import VerifyTypes

    return [VerifyTypes]
