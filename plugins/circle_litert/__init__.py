"""All that we know of LiteRT: its kernels, its schemes of quantization, and its faults."""

from __future__ import annotations

from typing import TYPE_CHECKING

from circle_core import Pass, Phase, Plugin, Target, hookimpl

if TYPE_CHECKING:
    from circle_quantization.api import Scheme


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(
        phase=Phase.FINISH, requires=["micro"], targets=["litert", "xnnpack", "tflite-2.14"]
    )


@hookimpl
def circle_targets() -> list[Target]:
    from .targets import LITERT, TFLITE_2_14, XNNPACK

    return [LITERT, XNNPACK, TFLITE_2_14]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .aliasing import ProtectReshapedTensors
    from .costs import NoteSlowOperators
    from .lookup_tables import RaiseRanksExplicitly

    return [RaiseRanksExplicitly, ProtectReshapedTensors, NoteSlowOperators]


@hookimpl(optionalhook=True)
def circle_schemes() -> list[Scheme]:
    from .schemes import INT8, INT16X8

    return [INT8, INT16X8]
