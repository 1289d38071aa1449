"""All that we know of ONE's runtime, its interpreter and its schemes of quantization."""

from __future__ import annotations

from typing import TYPE_CHECKING

from circle_core import Pass, Plugin, Target, hookimpl

if TYPE_CHECKING:
    from circle_quantization.api import Scheme


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(targets=["circle", "onert", "rescaling"])


@hookimpl
def circle_targets() -> list[Target]:
    from .targets import CIRCLE, ONERT, RESCALING

    return [CIRCLE, ONERT, RESCALING]


@hookimpl
def circle_passes() -> list[type[Pass]]:
    from .outputs import CopyOutputsThatAreRead

    return [CopyOutputsThatAreRead]


@hookimpl(optionalhook=True)
def circle_schemes() -> list[Scheme]:
    from .schemes import INT16, UINT8

    return [UINT8, INT16]
