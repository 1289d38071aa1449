"""All that we know of LiteRT for Microcontrollers (TFLite Micro)."""

from __future__ import annotations

from circle_core import Plugin, Target, hookimpl


@hookimpl
def circle_plugin() -> Plugin:
    return Plugin(requires=["memory"], targets=["micro"])


@hookimpl
def circle_targets() -> list[Target]:
    from .targets import MICRO

    return [MICRO]
