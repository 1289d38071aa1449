"""The sliding windows of convolutions and pools."""

from __future__ import annotations

from typing import NamedTuple

from circle_core import Dim, ModelError, ops

from .dims import of_rank


class Window(NamedTuple):
    """How a filter slides along one axis."""

    size: int
    stride: int
    dilation: int
    padding: ops.Padding

    @property
    def extent(self) -> int:
        """How much of the input one window spans."""
        return (self.size - 1) * self.dilation + 1

    def steps(self, length: Dim) -> Dim:
        """The length of the result for an input of `length`."""
        if min(self.size, self.stride, self.dilation) < 1:
            raise ModelError(
                f"the filter size {self.size}, stride {self.stride} and dilation {self.dilation} "
                "must all be positive"
            )
        if length is None:
            return None
        starts = length if self.padding is ops.Padding.SAME else length - self.extent + 1
        return -(-starts // self.stride)

    def borders(self, length: int) -> tuple[int, int]:
        """The padding that is added before and after an input of `length`."""
        steps = self.steps(length) or 0
        total = max(0, (steps - 1) * self.stride + self.extent - length)
        return total // 2, total - total // 2


def windows(
    node: ops.Conv2D | ops.DepthwiseConv2D | ops.TransposeConv | ops.Pool2D,
) -> tuple[Window, Window]:
    """The windows along the height and the width."""
    if isinstance(node, ops.Pool2D):
        height, width = node.filter_h, node.filter_w
    else:
        of_rank(node.filter, 4)
        _, height, width, _ = node.filter.static_shape
    return (
        Window(height, node.stride_h, node.options.get("dilation_h", 1), node.padding),
        Window(width, node.stride_w, node.options.get("dilation_w", 1), node.padding),
    )
