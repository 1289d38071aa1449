"""Measures a quantized model against its float original, and says where the error comes from."""

from circle_core import Pass, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["calibrate", "quantization"], job="checking the result")


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .stages import CompareOutputs, ReportErrors
    from .trial import KeepFloatModel

    return [KeepFloatModel, ReportErrors, CompareOutputs]


@hookimpl
def circle_settings() -> type:
    from .settings import Settings

    return Settings
