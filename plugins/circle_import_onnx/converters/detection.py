"""NonMaxSuppression, once for each image and class."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, DType, NotStatic, Value, ops, require
from circle_importing.api import Converter, casts, layouts, shapes, sizes

_MAX_PAIRS = 4096
"""Of an image and a class. Each takes half a dozen operators."""
_CORNERS_FROM_CENTRES = np.array([[2, 0, -1, 0], [0, 2, 0, -1], [2, 0, 1, 0], [0, 2, 0, 1]]) / 2
_SIDES_FROM_CORNERS = np.array([[-1, 0, 1, 0], [0, -1, 0, 1]], np.float32)
_FAR = 2.0**32
"""Beyond the coordinates of any picture."""


def non_max_suppression(
    build: Builder,
    boxes: Value,
    scores: Value,
    max_boxes: Value | None = None,
    max_overlap: Value | None = None,
    min_score: Value | None = None,
    *,
    center_point_box: int = 0,
) -> Value:
    require(boxes.rank == scores.rank == 3, "its boxes and scores must have three axes")
    images, classes = scores.shape[:2]
    if images is None or classes is None:
        raise NotStatic("its numbers of images and classes are not static")
    require(0 < images * classes <= _MAX_PAIRS, f"it has {images} images and {classes} classes")
    if center_point_box:
        boxes = build.fully_connected(boxes, _CORNERS_FROM_CENTRES, None, keep_num_dims=True)
    boxes = _with_areas(build, boxes)
    (limit,) = sizes.entries(build, max_boxes or [0], saturate=True)
    limit = sizes.combined(
        build,
        ops.Minimum,
        sizes.combined(build, ops.Maximum, limit, 0),
        sizes.length(build, boxes, 1),
    )
    overlap = shapes.scalar(build, max_overlap or build.constant(0.0))
    # LiteRT drops a box whose overlap just reaches the threshold, and ONNX keeps it.
    overlap = build.minimum(build.add(build.mul(overlap, 1 + 2**-23), np.finfo(np.float32).tiny), 1)
    floor = shapes.scalar(build, min_score or build.constant(-np.inf))
    found = []
    for image in range(images):
        own_boxes, own_scores = build.gather(boxes, image), build.gather(scores, image)
        for label in range(classes):
            chosen, count = build.node(
                ops.NonMaxSuppressionV4,
                own_boxes,
                build.gather(own_scores, label),
                limit,
                overlap,
                floor,
            ).results
            shapes.hinted(count, [])
            chosen = shapes.sliced(build, shapes.hinted(chosen, [None]), {0: slice(count)})
            rows = build.mul(layouts.unsqueezed(build, chosen, [1]), [0, 0, 1])
            found.append(build.add(rows, [image, label, 0]))
    return casts.cast(build, shapes.concatenated(build, found, 0), DType.INT64)


def _with_areas(build: Builder, boxes: Value) -> Value:
    """LiteRT picks a box without an area again and again, as it doesn't overlap itself.

    It overlaps no other either, so each such box can move to a place of its own, far away.
    """
    sides = build.fully_connected(boxes, _SIDES_FROM_CORNERS, None, keep_num_dims=True)
    is_flat = build.equal(build.reduce_prod(sides, [2], keep_dims=True), 0)
    numbers = build.cast(shapes.iota(build, sizes.length(build, boxes, 1), 1), dtype=DType.FLOAT32)
    apart = build.add(build.mul(numbers, [2 * _FAR, 0, 2 * _FAR, 0]), [_FAR, 0, 2 * _FAR, 1])
    return build.select_v2(is_flat, apart, boxes)


CONVERTERS: dict[str, Converter] = {"NonMaxSuppression": non_max_suppression}
