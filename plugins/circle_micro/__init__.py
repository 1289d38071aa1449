"""All that we know of LiteRT for Microcontrollers (TFLite Micro)."""

from __future__ import annotations

from circle_core import Target, hookimpl


@hookimpl
def circle_targets() -> list[Target]:
    from .targets import MICRO

    return [MICRO]
