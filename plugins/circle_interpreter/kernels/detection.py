"""Non-maximum suppression."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, OpTable, ops

from ..hookspecs import Kernel
from .moving import affordable

kernels: OpTable[Kernel] = OpTable()


def _overlaps(boxes: Array, chosen: int) -> Array:
    """Each box's intersection over union with one of them. A box is any two opposite corners."""
    low, high = np.minimum(boxes[:, :2], boxes[:, 2:]), np.maximum(boxes[:, :2], boxes[:, 2:])
    areas = (high - low).prod(1)
    shared = (np.minimum(high, high[chosen]) - np.maximum(low, low[chosen])).clip(0).prod(1)
    return np.where(shared > 0, shared / (areas + areas[chosen] - shared), 0)


@kernels.register(ops.NonMaxSuppression)
def suppress(
    node: ops.NonMaxSuppression,
    boxes: Array,
    scores: Array,
    limit: Array,
    overlap_threshold: Array,
    score_threshold: Array,
    sigma: Array | None = None,
) -> list[Any]:
    """Takes the best box again and again. With a `sigma`, each lowers the scores of its neighbours."""
    indices = np.zeros(affordable([limit.item()], limit), np.int32)
    chosen_scores = np.zeros_like(indices, scores.dtype)
    count, is_candidate = 0, scores > score_threshold
    while count < len(indices) and is_candidate.any():
        best = int(np.where(is_candidate, scores, -np.inf).argmax())
        indices[count], chosen_scores[count] = best, scores[best]
        count += 1
        overlaps = _overlaps(boxes, best)
        if sigma is not None and sigma > 0:
            scores = scores * np.exp(-0.5 / sigma * overlaps**2)
        is_candidate &= (overlaps < overlap_threshold) & (scores > score_threshold)
        is_candidate[best] = False
    return [indices, count] if sigma is None else [indices, chosen_scores, count]
