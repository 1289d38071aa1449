"""The search for the scale that rounds a group of weights with the least error."""

from __future__ import annotations

import numpy as np

from circle_core import Array
from circle_quantization.api import Grid

_PIECE = 1 << 16
"""So many elements stay in the processor's cache while all factors are tried on them."""
_LEAST_WIDTH = 128
"""numpy is slow along a last axis that is shorter."""


def rounding_errors(
    weights: Array, grid: Grid, factors: Array, importance: Array | None = None
) -> Array:
    """Each group's squared error with its scale times each factor: [factors, count, 1, outputs].

    Args:
        weights: [count, members, outputs]. The members of a group share their parameters.
        grid: Its arrays are [count, 1, outputs].
        importance: What each member's squared error counts for: [count, members, 1].
    """
    count, members, outputs = weights.shape
    if importance is None:
        importance = np.ones((count, members, 1), np.float32)
    lowest, highest = (np.rint(end / grid.scale) for end in (grid.low, grid.high))
    errors = np.empty((len(factors), count, 1, outputs), np.float32)
    width = max(_PIECE // (count * members), _LEAST_WIDTH)
    for start in range(0, outputs, width):
        piece = np.s_[..., start : start + width]
        steps = np.divide(weights[piece], grid.scale[piece], order="C")
        for number, factor in enumerate(factors.tolist()):
            exact = steps / factor
            error = np.rint(exact)
            np.minimum(np.maximum(error, lowest[piece], out=error), highest[piece], out=error)
            error -= exact
            errors[number][piece] = importance.swapaxes(1, 2) @ np.square(error, out=error)
    return np.asarray(errors * np.square(np.multiply.outer(factors, grid.scale)))
