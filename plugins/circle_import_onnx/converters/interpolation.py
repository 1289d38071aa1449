"""Which elements of its input each element of a resized axis is made of, and with what weights."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from circle_core import Array, Declined, Dim, NotStatic, require
from circle_importing.api import sizes

_MAX_LENGTH = 1 << 20
"""Of a resized axis, since the file gets a place and a weight for each tap of each element."""
_MAX_TAPS = 256
"""Each costs three operators."""
_ROUNDINGS: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: np.ceil(x - 0.5),
    "round_prefer_ceil": lambda x: np.floor(x + 0.5),
    "floor": np.floor,
    "ceil": np.ceil,
}
_BUILTIN_ROUNDINGS = {
    "asymmetric": "floor",
    "half_pixel": "round_prefer_ceil",
    "align_corners": "round_prefer_ceil",
}


class ResizedAxis(NamedTuple):
    """What becomes of one axis. `span` is the part of it that is sampled, as two fractions."""

    axis: int
    before: Dim
    after: sizes.Length
    scale: float | None
    span: tuple[float, float] = (0, 1)

    @property
    def is_unchanged(self) -> bool:
        return self.scale == 1 and self.span == (0, 1)

    @property
    def static(self) -> tuple[int, int, float]:
        """`before`, `after` and `scale`, which must all be numbers."""
        if self.before is None or self.scale is None or not isinstance(self.after, int):
            raise NotStatic("no builtin operator resizes like that, and its sizes are not static")
        require(
            0 < min(self.before, self.after) <= max(self.before, self.after) <= _MAX_LENGTH,
            f"it resizes {self.before} elements to {self.after}",
        )
        return self.before, self.after, self.scale


def cubic_weights(distances: Array, a: float) -> Array:
    """Keys' kernel."""
    d = np.abs(distances)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, ((a * d - 5 * a) * d + 8 * a) * d - 4 * a
    return np.where(d <= 1, near, np.where(d < 2, far, 0))


class Interpolation(NamedTuple):
    """Resize's attributes."""

    mode: str = "nearest"
    coordinate_transformation_mode: str = "half_pixel"
    nearest_mode: str = "round_prefer_floor"
    cubic_coeff_a: float = -0.75
    antialias: int = 0
    exclude_outside: int = 0
    extrapolation_value: float = 0.0

    def centres(self, along: ResizedAxis) -> Array:
        """Where in the input each element of the result lies. Ties fall as float32 makes them."""
        before, after, scale = along.static
        places, (start, end) = np.arange(after, dtype=np.float32), along.span
        centred: Array = (places + 0.5) / np.float32(scale) - 0.5
        match self.coordinate_transformation_mode:
            case "half_pixel":
                return centred
            case "pytorch_half_pixel":
                return centred if after > 1 else places
            case "half_pixel_symmetric":
                return centred + before / 2 * (1 - after / (scale * before))
            case "tf_half_pixel_for_nn":
                return centred + 0.5
            case "asymmetric":
                return places / np.float32(scale)
            case "align_corners":
                return places * (before - 1) / max(1, after - 1)
            case "tf_crop_and_resize":
                fractions = places / (after - 1) if after > 1 else places + 0.5
                return (start + fractions * (end - start)) * (before - 1)
        raise Declined(f"there is no transformation {self.coordinate_transformation_mode!r}")

    def is_inside(self, along: ResizedAxis) -> Array:
        if self.coordinate_transformation_mode != "tf_crop_and_resize":
            return np.array([True])
        centres = self.centres(along)
        return (centres >= 0) & (centres <= along.static[0] - 1)

    def taps(self, along: ResizedAxis) -> tuple[Array, Array]:
        """Places in the input and their weights, with a row for each element of the result."""
        (before, _, scale), centres = along.static, self.centres(along)[:, None]
        if self.mode == "nearest":
            require(self.nearest_mode in _ROUNDINGS, f"there is no rounding {self.nearest_mode!r}")
            places, weights = _ROUNDINGS[self.nearest_mode](centres), np.ones(centres.shape)
        else:
            require(self.mode in ("linear", "cubic"), f"there is no mode {self.mode!r}")
            narrowing = min(scale, 1) if self.antialias else 1
            reach = math.ceil((1 if self.mode == "linear" else 2) / narrowing)
            require(2 * reach <= _MAX_TAPS, f"it blends more than {_MAX_TAPS} elements")
            places = np.floor(centres) + np.arange(1 - reach, 1 + reach)
            distances = np.abs(places - centres) * narrowing
            weights = (
                np.maximum(0, 1 - distances)
                if self.mode == "linear"
                else cubic_weights(distances, self.cubic_coeff_a)
            )
            if self.exclude_outside:
                weights *= (places >= 0) & (places < before)
            weights /= np.where((total := weights.sum(1, keepdims=True)) == 0, 1, total)
        return np.clip(places, 0, before - 1).astype(np.int32), weights

    def samples_like_builtin(self, transformation: str, along: ResizedAxis) -> bool:
        """Whether LiteRT's operator, with its options for that transformation, gives the same."""
        if self.mode not in ("nearest", "linear") or along.span != (0, 1):
            return False
        if along.before is None or not isinstance(along.after, int):
            return self._is_builtin_at_any_size(transformation, along)
        before, after, scale = along.static
        if self.mode == "nearest":
            return np.array_equal(
                self.taps(along)[0].ravel(), _builtin_nearest(transformation, before, after)
            )
        builtin = Interpolation("linear", transformation).centres(
            along._replace(scale=after / before)
        )
        ours, theirs = (np.clip(each, 0, before - 1) for each in (self.centres(along), builtin))
        return not (self.antialias and scale < 1) and np.allclose(
            ours, theirs, rtol=1e-6, atol=1e-6
        )

    def _is_builtin_at_any_size(self, transformation: str, along: ResizedAxis) -> bool:
        """PyTorch's half pixels differ only for a result of one element."""
        own = self.coordinate_transformation_mode
        is_alike = (own if along.after == 1 else own.removeprefix("pytorch_")) == transformation
        if self.mode == "linear":
            return is_alike and not self.antialias
        has_no_ties = (
            along.scale is not None
            and transformation == "half_pixel"
            and "round" in self.nearest_mode
        )
        return is_alike and (has_no_ties or self.nearest_mode == _BUILTIN_ROUNDINGS[transformation])


def _builtin_nearest(transformation: str, before: int, after: int) -> Array:
    """The places that LiteRT picks, with its own roundings in float32."""
    places, aligns = (
        np.arange(after, dtype=np.float32),
        transformation == "align_corners" and after > 1,
    )
    ratio = np.float32(before - aligns) / np.float32(after - aligns)
    centres = (places + np.float32(0.5 if transformation == "half_pixel" else 0)) * ratio
    picked: Array = np.floor(centres.astype(float) + (0.5 if aligns else 0))
    return picked.clip(0, before - 1)
