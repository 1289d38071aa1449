"""The nodes that Vela leaves to the CPU, from its `--supported-ops-report`."""

from __future__ import annotations

import itertools
import math

from circle_core import ops
from circle_core.ops import Padding

_LONGEST_STRIDE = 3
_WIDEST_PADDED_AVERAGE = 8
_TALLEST_WINDOW = 256
_LONGEST_AXIS = 2**16
_LONGEST_MEAN = 4096
_MOST_CLASSES = 127
_ZOOMS = (2, 4, 8)

Sliding = ops.Conv2D | ops.DepthwiseConv2D | ops.Pool2D


def _is_padded(node: Sliding) -> bool:
    """Vela sees that a pool whose one window is the whole image needs no padding."""
    names = "filter_h", "filter_w", "stride_h", "stride_w"
    is_global = tuple(map(node.options.get, names)) == 2 * node.input.shape[1:3]
    return node.padding is Padding.SAME and not is_global


def short_strides(node: Sliding) -> str | None:
    is_short = max(node.stride_h, node.stride_w) <= _LONGEST_STRIDE
    return None if is_short else f"a stride above {_LONGEST_STRIDE}"


def short_or_plain_strides(node: Sliding) -> str | None:
    dilations = [node.options.get(name, 1) for name in ("dilation_h", "dilation_w")]
    reason = None if not _is_padded(node) and dilations == [1, 1] else short_strides(node)
    return reason and f"{reason}, with padding or dilation"


def small_window(node: ops.Pool2D) -> str | None:
    height, width = node.filter_h, node.filter_w
    if isinstance(node, ops.AveragePool2D) and _is_padded(node):
        fits = max(height, width) <= _WIDEST_PADDED_AVERAGE
    else:
        fits = height <= _TALLEST_WINDOW and height * width <= _LONGEST_AXIS
    return None if fits else f"a window of {height}x{width}"


def same_or_double_size(node: ops.TransposeConv) -> str | None:
    strides = node.stride_h, node.stride_w
    if strides not in [(1, 1), (2, 2)]:
        return "strides other than 1x1 or 2x2"
    planes = (value.static_shape[1:3] for value in (node.input, node.result, node.filter))
    for stride, before, after, taps in zip(strides, *planes, strict=True):
        if after != before * stride + (taps - stride if node.padding is Padding.VALID else 0):
            return "a result that is cropped or padded"
    return None


def even_zoom(node: ops.ResizeBilinear | ops.ResizeNearestNeighbor) -> str | None:
    before, after = node.input.static_shape[1:3], node.result.static_shape[1:3]
    if before in [(1, 1), after]:
        return None
    corner = int(node.align_corners)
    sides = [
        (old - corner, new - corner) for old, new in zip(before, after, strict=True) if new > 1
    ]
    is_centred = isinstance(node, ops.ResizeBilinear) and node.half_pixel_centers
    zooms = _ZOOMS[:1] if is_centred else _ZOOMS
    is_known = any(all(new == old * zoom for old, new in sides) for zoom in zooms)
    return None if is_known else f"a zoom other than {' or '.join(map(str, zooms))}"


def no_scalar(node: ops.Reduction) -> str | None:
    return None if node.result.rank else "a scalar result"


def mean_of_an_image(node: ops.Mean) -> str | None:
    shape = node.input.static_shape
    if len(shape) == 4 and shape[0] != 1:
        return "a batch above 1"
    if any(shape[axis] >= _LONGEST_MEAN for axis in node.axes):
        return f"an axis of {_LONGEST_MEAN} or more"
    is_over_channels = len(shape) >= 3 and len(shape) - 1 in node.axes
    return "a mean over channels" if is_over_channels and 1 not in shape[-3:] else None


def few_classes(node: ops.ArgMax) -> str | None:
    if node.axis.ints[0] % node.input.rank != node.input.rank - 1:
        return "an axis that is not the last"
    return f"over {_MOST_CLASSES} classes" if node.input.static_shape[-1] > _MOST_CLASSES else None


def few_rows(node: ops.Softmax) -> str | None:
    rows = math.prod(node.input.static_shape[-3:-1])
    return f"{rows} rows" if rows >= _LONGEST_AXIS else None


def strides_within_the_plane(node: ops.StridedSlice) -> str | None:
    strides = node.strides.ints
    others = (*strides[:-3], *strides[-1:])
    is_known = min(strides, default=1) > 0 and set(others) <= {1}
    return None if is_known else "a stride backwards, or along the batch or the channels"


def few_planes(node: ops.Transpose) -> str | None:
    """Beyond three axes it loops over all but two of them."""
    lengths = [length for length in node.input.static_shape if length > 1]
    count = max(1, len(lengths) - 2)
    loops = (math.prod(chosen) for chosen in itertools.combinations(lengths, count))
    return "too many planes" if max(loops, default=1) > _LONGEST_AXIS else None
