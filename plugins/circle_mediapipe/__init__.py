"""Turns MediaPipe's custom operators into builtin ones, which any runtime has and can quantize."""

from collections.abc import Callable

from circle_core import Array, Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(phase=Phase.OPTIMISE, requires=["inference"], default=True)


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .operators import ResolveTransposeConvBias, ResolveUnpooling

    return [ResolveTransposeConvBias, ResolveUnpooling]


@hookimpl(optionalhook=True)
def circle_kernels() -> dict[str, Callable[..., Array]]:
    from .kernels import transpose_conv_bias

    return {"Convolution2DTransposeBias": transpose_conv_bias}
