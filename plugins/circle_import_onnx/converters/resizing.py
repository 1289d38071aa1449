"""Resize: a builtin operator where one samples alike, and else a weighted sum along each axis."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from circle_core import Builder, Node, NotStatic, Value, ops, require
from circle_importing.api import Converter, OperationBuilder, layouts, shapes, sizes

from .interpolation import Interpolation, ResizedAxis

_BUILTIN_OPTIONS: dict[str, dict[str, Any]] = {
    "asymmetric": {},
    "half_pixel": {"half_pixel_centers": True},
    "align_corners": {"align_corners": True},
}


def resize(
    build: OperationBuilder,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    wanted: Value | None = None,
    *,
    axes: Sequence[int] = (),
    keep_aspect_ratio_policy: str = "stretch",
    **how: Any,
) -> Value:
    if build.operation.version < 11:
        return upsample(build, x, roi or (), **how)
    chosen = [ops.normalized_axis(axis, x.rank) for axis in axes or range(x.rank)]
    if wanted and wanted.size:
        resized = _to_sizes(x, chosen, sizes.entries(build, wanted), keep_aspect_ratio_policy)
    else:
        resized = _by_scales(build, x, chosen, _numbers(scales))
    interpolation = Interpolation(**how)
    if interpolation.coordinate_transformation_mode == "tf_crop_and_resize":
        starts, ends = np.reshape(_numbers(roi), (2, -1))
        spans = zip(resized, zip(starts, ends, strict=True), strict=True)
        resized = [along._replace(span=span) for along, span in spans]
    return _resized(build, x, resized, interpolation)


def upsample(
    build: Builder, x: Value, scales: Value | Sequence[float], *, mode: str = "nearest"
) -> Value:
    factors = _numbers(scales)
    rounding = "floor" if min(factors) >= 1 else "ceil"
    require(
        mode != "nearest" or min(factors) >= 1 or max(factors) <= 1, "it both grows and shrinks"
    )
    interpolation = Interpolation(
        mode=mode, coordinate_transformation_mode="asymmetric", nearest_mode=rounding
    )
    return _resized(build, x, _by_scales(build, x, range(x.rank), factors), interpolation)


def _numbers(given: Value | Sequence[float] | None) -> list[float]:
    if not isinstance(given, Value):
        return list(given or ())
    if not given.is_constant:
        raise NotStatic(f"its input {given.name!r} is not a constant")
    return list(map(float, given.data))


def _by_scales(
    build: Builder, x: Value, axes: Sequence[int], scales: Sequence[float]
) -> list[ResizedAxis]:
    resized = []
    for axis, scale in zip(axes, scales, strict=True):
        require(scale > 0, "its scales must be positive")
        before = x.shape[axis]
        if before is None and scale % 1:
            raise NotStatic(f"it scales an axis that is not static by {scale:g}")
        if before is None:
            after = sizes.product(build, [sizes.length(build, x, axis), int(scale)])
        else:
            after = int(np.float32(before) * np.float32(scale))
        resized.append(ResizedAxis(axis, before, after, scale))
    return resized


def _to_sizes(
    x: Value, axes: Sequence[int], lengths: Sequence[sizes.Length], policy: str
) -> list[ResizedAxis]:
    resized = []
    for axis, after in zip(axes, lengths, strict=True):
        before = x.shape[axis]
        scale = after / before if before and isinstance(after, int) else None
        resized.append(
            ResizedAxis(axis, before, after, 1 if sizes.is_length_of(after, x, axis) else scale)
        )
    if policy == "stretch":
        return resized
    require(policy in ("not_larger", "not_smaller"), f"there is no policy {policy!r}")
    scale = (min if policy == "not_larger" else max)(each.static[2] for each in resized)
    return [each._replace(after=int(each.static[0] * scale + 0.5), scale=scale) for each in resized]


def _resized(
    build: Builder, x: Value, resized: Sequence[ResizedAxis], interpolation: Interpolation
) -> Value:
    changing = [each for each in resized if not each.is_unchanged]
    if not changing:
        return x
    if x.rank in (3, 4) and (options := _builtin_options(changing, interpolation)) is not None:
        kind = ops.ResizeBilinear if interpolation.mode == "linear" else ops.ResizeNearestNeighbor
        if result := _by_builtin(build, x, changing, kind, options):
            return result
    return _by_taps(build, x, changing, interpolation)


def _builtin_options(
    resized: Sequence[ResizedAxis], interpolation: Interpolation
) -> dict[str, Any] | None:
    for mode, options in _BUILTIN_OPTIONS.items():
        if all(interpolation.samples_like_builtin(mode, each) for each in resized):
            return options
    return None


def _by_builtin(
    build: Builder,
    x: Value,
    resized: Sequence[ResizedAxis],
    kind: type[Node],
    options: dict[str, Any],
) -> Value | None:
    """None unless the axes that change are those of an image, with its channels first or last."""
    lengths = {each.axis: each.after for each in resized}
    first = 2 if min(lengths) >= 2 else 1
    if x.rank == 3 and first == 2:
        moved = [each._replace(axis=3) for each in resized]
        row = _by_builtin(build, layouts.unsqueezed(build, x, [2]), moved, kind, options)
        return row and layouts.squeezed(build, row, [2])
    if x.rank == 3 or not lengths.keys() <= {first, first + 1} or not x.dtype.is_float:
        return None
    size = [lengths.get(axis) or sizes.length(build, x, axis) for axis in (first, first + 1)]
    image = layouts.channels_last(build, x) if first == 2 else x
    result = build.node(kind, image, sizes.vector(build, size), **options).result
    shapes.hinted(result, [image.shape[0], *sizes.static(size), image.shape[3]])
    return layouts.channels_first(build, result) if first == 2 else result


def _by_taps(
    build: Builder, x: Value, resized: Sequence[ResizedAxis], interpolation: Interpolation
) -> Value:
    require(x.dtype.is_float or interpolation.mode == "nearest", f"it interpolates {x.dtype}")
    is_inside = np.array(True)
    for along in resized:
        broadcast = [-1, *[1] * (x.rank - 1 - along.axis)]
        places, weights = interpolation.taps(along)
        terms = [build.gather(x, each, axis=along.axis) for each in places.T]
        if len(terms) > 1:
            terms = [
                build.mul(term, each.reshape(broadcast))
                for term, each in zip(terms, weights.T, strict=True)
            ]
        x = functools.reduce(build.add, terms)
        is_inside = is_inside & interpolation.is_inside(along).reshape(broadcast)
    if is_inside.all():
        return x
    return build.select_v2(is_inside, x, build.constant(interpolation.extrapolation_value, x.dtype))


CONVERTERS: dict[str, Converter] = {"Resize": resize, "Upsample": upsample}
