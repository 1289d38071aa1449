"""Turns MediaPipe's custom operators into builtin ones, which any runtime has and can quantize."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.OPTIMISE, requires=["inference"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .operators import ResolveTransposeConvBias, ResolveUnpooling

    return [ResolveTransposeConvBias, ResolveUnpooling]
