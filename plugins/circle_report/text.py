"""The report in the terminal."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from circle_core import printable

from .layers import Finding, share_of_weights
from .outputs import Comparison

_SUSPECTS, _LOWEST = 8, 3
LEAST_SHARE = 0.005
"""A smaller share of the noise would be shown as 0%."""
_NAME_WIDTH = 40


def figure(sqnr: float) -> str:
    return "exact" if sqnr == math.inf else f"{sqnr:.1f}"


def in_decibels(sqnr: float) -> str:
    return figure(sqnr) if sqnr == math.inf else f"{figure(sqnr)} dB"


def shortened(name: str, width: int = _NAME_WIDTH) -> str:
    """Keeps the end, where exporters put what tells neighbours apart, and a little of the start."""
    name, head = printable(name), width // 5
    return name if len(name) <= width else f"{name[:head]}...{name[head + 3 - width :]}"


def suspects(layers: Sequence[Finding]) -> list[Finding]:
    """The layers that matter to the outputs, worst first."""
    harmful = (layer for layer in layers if layer.share >= LEAST_SHARE)
    return sorted(harmful, key=lambda layer: -layer.share)


def lines(layers: Sequence[Finding], score: Comparison) -> Iterator[str]:
    for name, fidelity in score.by_part:
        line = f"SQNR of {shortened(name)}: {in_decibels(fidelity.sqnr)} on {len(fidelity.signal)} samples"
        yield ", ".join([line, *map(" ".join, fidelity.figures().items())])
    yield f"{share_of_weights(layers):.0%} of the noise comes from the weights"
    noisy = [layer for layer in layers if layer.cause]
    tables = {
        "most noise at the outputs": suspects(layers)[:_SUSPECTS],
        "lowest own SQNR": sorted(noisy, key=lambda layer: layer.own.sqnr)[:_LOWEST],
        "lowest accumulated SQNR": sorted(noisy, key=lambda layer: layer.accumulated.sqnr)[
            :_LOWEST
        ],
    }
    titles = {layer: f"{layer.kind} {shortened(layer.value.name)}" for layer in noisy}
    shown = [titles[layer] for table in tables.values() for layer in table]
    width = max(map(len, [*tables, *shown])) + 2
    for heading, table in tables.items():
        if table:
            yield f"{heading:{width}}  share  own dB  accum. dB  likely cause"
        for layer in table:
            yield (
                f"  {titles[layer]:{width - 2}}{layer.share:7.0%}{figure(layer.own.sqnr):>8}"
                f"{figure(layer.accumulated.sqnr):>11}  {layer.cause and layer.cause.label}"
            )
