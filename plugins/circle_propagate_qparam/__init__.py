"""Copies quantization parameters across operators that need them equal."""

from circle_core import Pass, Phase, Plugin, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.QUANTIZE,
        requires=["quantization"],
        after=["quantize_activation"],
        when=lambda pipeline: pipeline.options.get("quantize"),
    )


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .backward import PropagateQParamBackward
    from .forward import PropagateQParamForward
    from .reconcile import ReconcileQParams

    return [PropagateQParamBackward, PropagateQParamForward, ReconcileQParams]
