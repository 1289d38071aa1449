"""GridSample: a weighted sum of the elements around each point."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import NamedTuple

from circle_core import Builder, DType, Value, require
from circle_importing.api import Converter, casts, elementwise, indexing, layouts, shapes, sizes

_CUBIC = -0.75
"""The `a` of Keys' kernel, which the specification fixes."""


def grid_sample(
    build: Builder,
    x: Value,
    grid: Value,
    *,
    align_corners: int = 0,
    mode: str = "linear",
    padding_mode: str = "zeros",
) -> Value:
    mode = mode.removeprefix("bi")
    require(mode in ("nearest", "linear", "cubic"), f"there is no mode {mode!r}")
    require(
        padding_mode in ("zeros", "border", "reflection"), f"there is no padding {padding_mode!r}"
    )
    require(
        x.rank in (4, 5) and grid.shape[-1] in (None, x.rank - 2),
        f"{grid.type} doesn't fit {x.type}",
    )
    image, taps = layouts.channels_last(build, x), []
    for axis in range(1, x.rank - 1):
        count = build.cast(sizes.length(build, image, axis), dtype=DType.FLOAT32)
        sampled = _Axis(build, count, bool(align_corners), padding_mode)
        taps.append(sampled.taps(build.gather(grid, x.rank - 2 - axis, axis=grid.rank - 1), mode))
    batch = shapes.iota(build, sizes.length(build, x, 0), x.rank - 2)

    def term(corner: Sequence[tuple[Value, Value]]) -> Value:
        places, weights = zip(*corner, strict=True)
        weight = layouts.unsqueezed(build, functools.reduce(build.mul, weights), [-1])
        return build.mul(indexing.picked(build, image, [batch, *places]), weight)

    return layouts.channels_first(
        build, functools.reduce(build.add, map(term, itertools.product(*taps)))
    )


class _Axis(NamedTuple):
    build: Builder
    length: Value
    aligns_corners: bool
    padding: str

    def taps(self, coordinates: Value, mode: str) -> list[tuple[Value, Value]]:
        """The places around coordinates between -1 and 1, each with its weight."""
        build, last = self.build, self.build.sub(self.length, 1)
        radius = build.mul(last if self.aligns_corners else self.length, 0.5)
        points = build.add(build.mul(coordinates, radius), build.mul(last, 0.5))
        if mode != "cubic":
            points = self._padded(points)
        if mode == "nearest":
            return [self._tap(build.round(points), build.constant(1.0))]
        below = build.floor(points)
        t = build.sub(points, below)
        rest = build.sub(1, t)
        if mode == "linear":
            weights = {0: rest, 1: t}
        else:
            weights = {
                -1: self._far(t, rest),
                0: self._near(t),
                1: self._near(rest),
                2: self._far(rest, t),
            }
        return [self._tap(build.add(below, offset), weight) for offset, weight in weights.items()]

    def _near(self, t: Value) -> Value:
        """Keys' kernel at a distance of t"""
        build = self.build
        return build.add(
            build.mul(build.sub(build.mul(t, _CUBIC + 2), _CUBIC + 3), build.mul(t, t)), 1
        )

    def _far(self, t: Value, rest: Value) -> Value:
        """Keys' kernel at a distance of 1 + t"""
        return self.build.mul(self.build.mul(t, _CUBIC), self.build.mul(rest, rest))

    def _tap(self, places: Value, weight: Value) -> tuple[Value, Value]:
        build = self.build
        inside = self._clamped(self._padded(places))
        if self.padding == "zeros":
            weight = build.select_v2(build.equal(inside, places), weight, 0.0)
        return casts.int32(build, inside), weight

    def _padded(self, points: Value) -> Value:
        if self.padding != "reflection":
            return points
        build, margin = self.build, 0 if self.aligns_corners else 0.5
        span = build.maximum(build.add(self.length, 2 * margin - 1), 1)
        phase = build.floor_mod(build.add(points, margin), build.mul(span, 2))
        return self._clamped(build.sub(build.sub(span, margin), build.abs(build.sub(phase, span))))

    def _clamped(self, points: Value) -> Value:
        return elementwise.clipped(self.build, points, 0, self.build.sub(self.length, 1))


CONVERTERS: dict[str, Converter] = {"GridSample": grid_sample}
