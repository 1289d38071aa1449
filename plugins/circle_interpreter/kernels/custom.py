"""TensorFlow's operators, which its converter may leave in a model as custom ones."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, ops
from circle_inference.api import Window

from ..hookspecs import Kernel
from .activations import erf
from .convolutions import lowest, slide
from .detection import post_process
from .layers import matmul
from .moving import broadcast_to, split_by_sizes
from .reductions import distinct_axes


def _product(swap_x: str, swap_y: str) -> Kernel:
    """The kernel of a matrix product whose options have these names."""

    def kernel(node: ops.Custom, x: Array, y: Array) -> Array:
        options = node.parsed_options()
        return matmul(x, y, options.get(swap_x, False), options.get(swap_y, False))

    return kernel


def reduce_all(node: ops.Custom, x: Array, axes: Array) -> Any:
    return x.all(distinct_axes(axes, x), keepdims=bool(node.parsed_options().get("keep_dims")))


def band_part(node: ops.Custom, x: Array, below: Array, above: Array) -> Array:
    """Keeps that many diagonals below and above the main one; all, for a negative number."""
    rows, columns = np.indices(x.shape[-2:])
    kept = ((below < 0) | (rows - columns <= below)) & ((above < 0) | (columns - rows <= above))
    return np.where(kept, x, np.zeros_like(x))


def max_pool_with_argmax(node: ops.Custom, x: Array) -> list[Array]:
    """Gives the first maximum of each window, and its index in the flattened sample or batch."""
    options = node.parsed_options()
    padding = options["padding"]
    padding = ops.Padding[padding] if isinstance(padding, str) else padding
    sliding = [
        Window(options["ksize"][axis], options["strides"][axis], 1, padding) for axis in (1, 2)
    ]
    places = np.arange(x.size).reshape(x.shape)
    if not options.get("include_batch_in_index"):
        places %= x[0].size
    seen, seen_places = (
        view.reshape(*view.shape[:3], -1, x.shape[-1])
        for view in (slide(x, sliding, lowest(x)), slide(places, sliding))
    )
    best = seen.argmax(3, keepdims=True)
    return [np.take_along_axis(each, best, 3).squeeze(3) for each in (seen, seen_places)]


kernels: dict[str, Kernel] = {
    "AddV2": lambda node, x, y: x + y,
    "All": reduce_all,
    "BatchMatMulV2": _product("adj_x", "adj_y"),
    "BroadcastTo": broadcast_to,
    "Erf": lambda node, x: erf(x.astype(np.float64)),
    "MatMul": _product("transpose_a", "transpose_b"),
    "MatrixBandPart": band_part,
    "MaxPoolWithArgmax": max_pool_with_argmax,
    "SplitV": split_by_sizes,
    "TFLite_Detection_PostProcess": post_process,
}
