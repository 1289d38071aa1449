"""The page's drawings, as inline SVG. Their colours come from the style sheet."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import numpy as np

from .layers import Finding
from .markup import Markup, tag
from .text import figure, shortened

_WIDTH, _LEFT, _RIGHT = 1120, 46, 10
_TOP, _BOTTOM = 10, 220
_BARS_TOP, _BARS_BOTTOM, _HEIGHT = 246, 306, 328
_LEAST_DECIBELS, _MOST_DECIBELS = -20, 120
"""The axis ends here, so that one ruined or all but exact layer doesn't flatten the others."""
_MOST_TICKS = 12

_BINS, _BIN_WIDTH, _STRIP_HEIGHT = 50, 4, 30


def along_the_graph(layers: Sequence[Finding]) -> Markup:
    """Each layer's SQNR, over its share of the outputs' noise. A column links to its row."""
    plot = _Plot(layers)
    return tag(
        "svg",
        *plot.axes(),
        plot.accumulated(),
        *map(plot.column, layers),
        viewBox=f"0 0 {_WIDTH} {_HEIGHT}",
        id="plot",
        role="img",
        aria_label="SQNR and share of the noise, along the graph",
    )


class _Plot:
    def __init__(self, layers: Sequence[Finding]) -> None:
        self.layers = layers
        figures = [each.sqnr for layer in layers for each in (layer.own, layer.accumulated)]
        finite = np.clip(
            [each for each in figures if math.isfinite(each)] or 0, _LEAST_DECIBELS, _MOST_DECIBELS
        )
        self.low = 10 * math.floor(finite.min() / 10)
        self.high = 10 * math.floor(finite.max() / 10) + 10
        self.pitch = (_WIDTH - _LEFT - _RIGHT) / (len(layers) or 1)
        self.top_share = max((layer.share for layer in layers), default=0) or 1

    def x(self, layer: Finding) -> float:
        return _LEFT + (layer.number + 0.5) * self.pitch

    def y(self, sqnr: float) -> float:
        return float(np.interp(sqnr, [self.low, self.high], [_BOTTOM, _TOP]))

    def axes(self) -> Iterator[Markup]:
        step = 10 if self.high - self.low <= 70 else 20
        rules = {self.y(sqnr): f"{sqnr} dB" for sqnr in range(self.low, self.high + 1, step)}
        for y, label in (rules | {_BARS_TOP: f"{self.top_share:.0%}", _BARS_BOTTOM: "0%"}).items():
            yield tag("line", x1=_LEFT, x2=_WIDTH - _RIGHT, y1=y, y2=y, class_="rule")
            yield tag("text", label, x=_LEFT - 6, y=y + 4, text_anchor="end")
        for layer in self.layers[:: math.ceil(len(self.layers) / _MOST_TICKS) or 1]:
            yield tag(
                "text", f"#{layer.number}", x=self.x(layer), y=_HEIGHT - 5, text_anchor="middle"
            )

    def accumulated(self) -> Markup:
        points = (
            f"{self.x(layer):.1f},{self.y(layer.accumulated.sqnr):.1f}"
            for layer in self.layers
            if layer.accumulated.sqnr < math.inf
        )
        return tag("polyline", points=" ".join(points), class_="accumulated")

    def column(self, layer: Finding) -> Markup:
        x, width = self.x(layer), min(max(0.7 * self.pitch, 1.5), 26)
        hint = (
            f"#{layer.number} {layer.kind} {shortened(layer.value.name, 80)}: "
            f"own {figure(layer.own.sqnr)}, accumulated {figure(layer.accumulated.sqnr)}, "
            f"{layer.share:.1%} of the noise"
        )
        marks = [
            tag("title", hint),
            tag(
                "rect",
                x=x - self.pitch / 2,
                y=0,
                width=self.pitch,
                height=_BARS_BOTTOM,
                class_="hit",
            ),
        ]
        if layer.own.sqnr < math.inf:
            marks += [
                tag("circle", cx=x, cy=self.y(layer.own.sqnr), r=min(width / 2, 3.5), class_="own")
            ]
        top = float(_BARS_BOTTOM)
        for source, share in layer.shares.items():
            height = (_BARS_BOTTOM - _BARS_TOP) * share / self.top_share
            top -= height
            kind = "weights" if source.is_weights else "rounding"
            marks += [tag("rect", x=x - width / 2, y=top, width=width, height=height, class_=kind)]
        return tag("a", *marks, href=f"#layer-{layer.number}")


def histogram(layer: Finding) -> Markup:
    """The float numbers, on a logarithmic scale of counts, in front of the range of the grid."""
    low, high = layer.extremes
    first, last = layer.covered or (low, high)
    start, end = min(low, first), max(high, last)
    if start == end:
        start, end = start - 1, end + 1
    numbers, counts = layer.distribution
    edges = np.linspace(start, end, _BINS + 1)
    below = np.interp(edges, numbers, counts.cumsum(), left=0)
    below[0] = 0
    heights = np.log1p(np.diff(below))
    tops = np.rint(_STRIP_HEIGHT * (1 - 0.95 * heights / heights.max())).astype(int)
    width = _BINS * _BIN_WIDTH
    outline = "".join(f"V{top}h{_BIN_WIDTH}" for top in tops)
    left, right = np.interp([first, last], [start, end], [0, width]).tolist()
    band = tag("rect", x=left, y=0, width=right - left, height=_STRIP_HEIGHT, class_="grid")
    return tag(
        "svg",
        band if layer.covered else "",
        tag("path", d=f"M0 {_STRIP_HEIGHT}{outline}V{_STRIP_HEIGHT}z"),
        viewBox=f"0 0 {width} {_STRIP_HEIGHT}",
        class_="histogram",
    )
