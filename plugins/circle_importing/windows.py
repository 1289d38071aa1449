"""Windows that slide over the spatial axes of a tensor whose channels are last."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from circle_core import Builder, Dim, NotStatic, Value, ops, require
from circle_inference.api import Window

from .shapes import padded

_MAX_STEP = 2**15 - 1
"""Of a window's size, stride and dilation, which the kernels hold in 16 bits."""


class WindowAxis(NamedTuple):
    """How a window moves along one axis.

    Attributes:
        borders: The padding before and after the input, or None for TFLite's SAME.
        overhang: Further padding at the end, which an average never counts.
    """

    size: int
    stride: int = 1
    dilation: int = 1
    borders: tuple[int, int] | None = (0, 0)
    overhang: int = 0

    @property
    def _same(self) -> Window:
        return Window(self.size, self.stride, self.dilation, ops.Padding.SAME)

    @property
    def extent(self) -> int:
        """How much of the input one window spans."""
        return self._same.extent

    def declared_borders(self, length: Dim) -> tuple[int, int]:
        """`borders`, or what SAME comes to for an input of that length."""
        if self.borders is not None:
            return self.borders
        if length is None and self.stride > 1:
            raise NotStatic("its padding depends on a length that is not static")
        return self._same.borders(length or 1)  # with a stride of 1, any length gives the same

    def steps(self, length: int) -> int:
        """The length of the result."""
        room = length + sum(self.declared_borders(length)) + self.overhang - self.extent
        require(room >= 0, f"a window of {self.extent} doesn't fit a length of {length}")
        return room // self.stride + 1

    def read_borders(self, length: Dim) -> tuple[int, int]:
        """The padding that some window reaches into."""
        before, after = self.declared_borders(length)
        if length is None:
            return before, after + self.overhang
        return before, max(
            0, (self.steps(length) - 1) * self.stride + self.extent - length - before
        )

    def is_same(self, length: Dim) -> bool:
        """Whether SAME puts each window in the same place."""
        if self.borders is None:
            return True
        if length is None:
            return self.stride == 1 and self.read_borders(None) == self._same.borders(1)
        starts_alike = self.borders[0] == self._same.borders(length)[0]
        return starts_alike and self.steps(length) == self._same.steps(length)


def require_fit(x: Value, window: Sequence[WindowAxis]) -> None:
    require(x.rank == len(window) + 2 > 2, f"its window doesn't fit {x.type}")
    require(x.dtype.is_float, f"it slides over {x.dtype}")
    for along in window:
        is_sound = all(0 < each <= _MAX_STEP for each in (along.size, along.stride, along.dilation))
        require(is_sound, f"sizes, strides and dilations must lie between 1 and {_MAX_STEP}")
        require(min(along.borders or [0]) >= 0, "its padding is negative")


def read_borders(x: Value, window: Sequence[WindowAxis]) -> list[tuple[int, int]]:
    """For each axis of `x`, the padding that the windows read."""
    return [(0, 0), *map(WindowAxis.read_borders, window, x.shape[1:]), (0, 0)]


def is_same(x: Value, window: Sequence[WindowAxis]) -> bool:
    return all(map(WindowAxis.is_same, window, x.shape[1:]))


def bordered(
    build: Builder, x: Value, window: Sequence[WindowAxis], fill: float = 0
) -> tuple[Value, ops.Padding]:
    """The input and the padding with which a builtin operator sees these windows."""
    if any(along.borders != (0, 0) or along.overhang for along in window) and is_same(x, window):
        return x, ops.Padding.SAME
    return padded(build, x, read_borders(x, window), fill), ops.Padding.VALID


def by_axis(**options: Sequence[int]) -> dict[str, Any]:
    """Spells `stride=[2, 1]` as `stride_h=2, stride_w=1`."""
    return {
        f"{name}_{axis}": number
        for name, numbers in options.items()
        for axis, number in zip("dhw"[-len(numbers) :], numbers, strict=True)
    }
