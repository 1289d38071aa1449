"""Quantizes what a model remembers: variables, caches, what loops carry, and recurrent layers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from circle_core import Node, Pass, Phase, Plugin, hookimpl, ops

if TYPE_CHECKING:
    from circle_quantization.api import Rule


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
    from .accumulators import WidenAccumulators
    from .lstm import QuantizeLSTM
    from .stages import QuantizeState, ShareStateRanges

    return [WidenAccumulators, ShareStateRanges, QuantizeLSTM, QuantizeState]


@hookimpl
def circle_quantization_rules() -> dict[type[Node], Rule]:
    from .lstm import RULE

    return {ops.UnidirectionalSequenceLSTM: RULE}
