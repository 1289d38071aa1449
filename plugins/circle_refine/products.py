"""Matrix products on all cores, with the same sums on any number of them."""

from __future__ import annotations

import numpy as np

from circle_core import Array
from circle_interpreter.api import in_parallel, one_blas_thread

_PIECES = 4
_LEAST_WORK = 1 << 25
"""With fewer multiplications, starting the threads takes about as long as they save."""


def product(left: Array, right: Array) -> Array:
    """`left @ right`, of [groups, rows, depth] and [groups, depth, columns]."""
    groups, rows, _ = left.shape
    if left.size * right.shape[2] < _LEAST_WORK:
        with one_blas_thread():
            return np.asarray(left @ right)
    result = np.empty((groups, rows, right.shape[2]), np.result_type(left, right))
    step = -(-rows // _PIECES)

    def multiply(start: int) -> None:
        piece = np.s_[:, start : start + step]
        np.matmul(left[piece], right, out=result[piece])

    for _ in in_parallel(multiply, range(0, rows, step)):
        pass
    return result
