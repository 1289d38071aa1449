"""Public: the arithmetic of shapes, for shape rules, kernels and rewrites."""

from .dims import broadcast, product, unify
from .slices import SlicedAxis, slice_ranges, strided_slice_axes
from .windows import Window, windows

__all__ = [
    "SlicedAxis", "Window", "broadcast", "product", "slice_ranges", "strided_slice_axes", "unify",
    "windows",
]  # fmt: skip
