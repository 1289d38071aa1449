"""Rounding with error feedback: GPTQ, of Frantar et al. (2022)."""

from __future__ import annotations

import numpy as np

from circle_core import Array
from circle_quantization.api import Encoding, Grid

_BLOCK = 64


def nearest(matrix: Array, encoding: Encoding, grid: Grid) -> Array:
    return encoding.decode(encoding.encode(matrix, grid), grid)


def round_with_feedback(matrix: Array, gram: Array, encoding: Encoding, grid: Grid) -> Array:
    """Rounds the weights input by input, and lets the later inputs make up for each error.

    With `gram = V Vᵀ` and V upper triangular, the squared error of the layer's result is `|Vᵀ E|²`,
    where E is the error of the weights. Row j of `Vᵀ E` depends only on the rows of E up to j, so
    each is rounded to cancel what the earlier ones left. That is GPTQ without its matrix inverse.

    Args:
        gram: `rowsᵀ rows` for each group, positive definite.
    """
    # The strongest inputs go first, while most others are still free to make up for them.
    order = np.argsort(-gram.diagonal(axis1=1, axis2=2), kind="stable")[..., None]
    gram = np.take_along_axis(np.take_along_axis(gram, order, 1), order.swapaxes(1, 2), 2)
    exact = np.take_along_axis(matrix, order, 1).astype(np.float32)

    upper = np.linalg.cholesky(gram[:, ::-1, ::-1])[:, ::-1, ::-1]
    feedback = (upper.swapaxes(1, 2) / upper.diagonal(axis1=1, axis2=2)[..., None]).astype("f", "C")
    rounded, errors = np.empty_like(exact), np.empty_like(exact)
    for start in range(0, exact.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        aims = exact[:, block] + feedback[:, block, :start] @ errors[:, :start]
        for offset in range(aims.shape[1]):
            row, earlier = [start + offset], slice(start, start + offset)
            aim = aims[:, [offset]] + feedback[:, row, earlier] @ errors[:, earlier]
            rounded[:, row] = nearest(aim, encoding, grid)
            errors[:, row] = exact[:, row] - rounded[:, row]
    return np.take_along_axis(rounded, np.argsort(order, axis=1), 1)
