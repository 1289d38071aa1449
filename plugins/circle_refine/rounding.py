"""Rounding with error feedback: GPTQ, of Frantar et al. (2022)."""

from __future__ import annotations

import numpy as np

from circle_core import Array
from circle_quantization.api import Encoding, Grid

_BLOCK = 64
"""So many inputs are rounded between two matrix products."""


def nearest(matrix: Array, encoding: Encoding, grid: Grid) -> Array:
    return encoding.decode(encoding.encode(matrix, grid), grid)


def round_with_feedback(
    matrix: Array, gram: Array, grid: Grid, pull: Array | None = None, ridge: Array | float = 0
) -> Array:
    """Rounds the weights input by input, and lets the later inputs make up for each error.

    With `gram = V Vᵀ` and V upper triangular, the squared error of the layer's result is `|Vᵀ E|²`,
    where E is the error of the weights. Row j of `Vᵀ E` depends only on the rows of E up to j, so
    each is rounded to cancel what the earlier ones left. That is GPTQ without its matrix inverse.

    Args:
        gram: `rowsᵀ rows` for each group.
        pull: `rowsᵀ` times an error that the result has already. `V⁻¹ pull` then joins `Vᵀ E`.
        ridge: What is added to the diagonal of `gram`, [groups, inputs], to make it positive definite.
    """
    # The strongest inputs go first, while most others are still free to make up for them.
    order = np.argsort(-gram.diagonal(axis1=1, axis2=2), kind="stable")
    groups = np.arange(len(order))[:, None]

    def ordered(array: Array) -> Array:
        return np.broadcast_to(array, matrix.shape)[groups, order].astype(np.float32, copy=False)

    backwards = order[:, ::-1]
    reversed_gram = gram[groups, backwards].swapaxes(1, 2)[groups, backwards]
    reversed_gram = reversed_gram.astype(np.float64)
    diagonal = np.einsum("gii->gi", reversed_gram)  # a view
    diagonal += np.broadcast_to(ridge, order.shape)[groups, backwards]
    upper = np.linalg.cholesky(reversed_gram)[:, ::-1, ::-1].astype(np.float32, order="C")
    pivots = upper.diagonal(axis1=1, axis2=2)[..., None]
    feedback = np.divide(upper.swapaxes(1, 2), pivots, order="C")
    exact, scale, low, high = map(ordered, (matrix, grid.scale, grid.low, grid.high))
    aims = exact.copy() if pull is None else exact + _solve_upper(upper, ordered(pull)) / pivots

    errors = np.empty_like(exact)
    for start in range(0, exact.shape[1], _BLOCK):
        block = slice(start, start + _BLOCK)
        aims[:, block] += feedback[:, block, :start] @ errors[:, :start]
        for index in range(*block.indices(exact.shape[1])):
            row, earlier = np.s_[:, index : index + 1], slice(start, index)
            aim = aims[row] + feedback[row][..., earlier] @ errors[:, earlier]
            within = np.minimum(np.maximum(aim, low[row]), high[row])
            errors[row] = exact[row] - np.rint(within / scale[row]) * scale[row]
    return np.asarray((exact - errors)[groups, np.argsort(order)])


def _solve_upper(upper: Array, right: Array) -> Array:
    """Back substitution by blocks, which numpy lacks. Its general solver takes ten times as long."""
    solution = np.empty_like(right)
    for start in reversed(range(0, upper.shape[1], _BLOCK)):
        block, later = slice(start, start + _BLOCK), slice(start + _BLOCK, None)
        rest = right[:, block] - upper[:, block, later] @ solution[:, later]
        solution[:, block] = np.linalg.inv(upper[:, block, block]) @ rest
    return solution
