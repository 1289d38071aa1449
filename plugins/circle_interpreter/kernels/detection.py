"""Non-maximum suppression, by itself and at the end of a detector."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from circle_core import Array, OpTable, ops

from ..hookspecs import Kernel
from .moving import affordable

_DETECTIONS_PER_CLASS = 100
"""TFLite's default."""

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


def _best_boxes(boxes: Array, scores: Array, limit: int, options: Mapping[str, Any]) -> list[int]:
    """Plain suppression, by the thresholds of TFLite_Detection_PostProcess."""
    chosen: list[int] = []
    is_candidate = scores >= options["nms_score_threshold"]
    while len(chosen) < limit and is_candidate.any():
        chosen.append(int(np.where(is_candidate, scores, -np.inf).argmax()))
        is_candidate &= _overlaps(boxes, chosen[-1]) <= options["nms_iou_threshold"]
        is_candidate[chosen[-1]] = False
    return chosen


def _decoded_boxes(encodings: Array, anchors: Array, options: Mapping[str, Any]) -> Array:
    """From offsets against the anchors' centres and sizes, to corners."""
    steps = encodings[:, :4] / [options[f"{name}_scale"] for name in "yxhw"]
    centres = steps[:, :2] * anchors[:, 2:] + anchors[:, :2]
    halves = np.exp(steps[:, 2:]) * anchors[:, 2:] / 2
    return np.concatenate([centres - halves, centres + halves], 1)


def post_process(node: ops.Custom, encodings: Array, scores: Array, anchors: Array) -> list[Array]:
    """The last operator of an SSD. It gives boxes, classes, scores, and the number of detections."""
    options = node.parsed_options()
    boxes = _decoded_boxes(encodings[0], anchors, options)
    scores = scores[0, :, -options["num_classes"] :]  # without the background
    limit, per_box = options["max_detections"], options["max_classes_per_detection"]
    found: dict[int, tuple[int, int]] = {}  # by its row in the results, a box and its class
    if options.get("use_regular_nms"):
        per_class = options.get("detections_per_class", _DETECTIONS_PER_CLASS)
        candidates = [
            (box, label)
            for label, column in enumerate(scores.T)
            for box in _best_boxes(boxes, column, per_class, options)
        ]
        found = dict(enumerate(sorted(candidates, key=lambda pair: -scores[pair])[:limit]))
        count = len(found)
    else:
        chosen = _best_boxes(boxes, scores.max(1), limit, options)
        for number, box in enumerate(chosen):
            labels = np.argsort(-scores[box], kind="stable")[:per_box].tolist()
            found.update(enumerate([(box, label) for label in labels], number * per_box))
        count = len(chosen)
    table = np.zeros(affordable([1, limit * per_box, 6], boxes))
    for row, (box, label) in found.items():
        table[0, row] = *boxes[box], label, scores[box, label]
    return [table[..., :4], table[..., 4], table[..., 5], np.array([count])]
