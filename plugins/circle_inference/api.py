"""Public: the arithmetic of shapes, for shape rules, kernels and rewrites."""

from .dims import broadcast, product, unify
from .elements import known_elements
from .requested_shapes import input_shapes
from .resizing import resize_inputs, single_batches
from .slices import SlicedAxis, slice_ranges, sliced_axes, strided_slice_axes
from .windows import Window, windows
from .work import multiply_adds

__all__ = [
    "SlicedAxis", "Window", "broadcast", "input_shapes", "known_elements", "multiply_adds",
    "product", "resize_inputs", "single_batches", "slice_ranges", "sliced_axes", "strided_slice_axes",
    "unify", "windows",
]  # fmt: skip
