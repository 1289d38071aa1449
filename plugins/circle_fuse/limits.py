"""What a fusion that is right in algebra may still not do: lose precision, or grow the file."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from circle_core import Array, Context, Pass, Value, require

SPARE_ELEMENTS = 256
"""A constant may always grow to this size: one kilobyte, which the spared operator is worth."""
MAX_SCALE = 2.0**40
"""Large weights are scaled unseen, so the scale must be too small to make them overflow."""
MAX_TERM = 2.0**10
"""Results are taken to be of order 1. Beside a term of this size, float32 keeps them to 1e-4."""
MAX_ROUNDED_TERM = 2.0
"""The same for a term that goes through integer weights, whose errors grow with it."""
MAX_SPREAD = 1.25
"""Factors this far apart cost the smaller weights of a group a third of a bit. The deviations by
which pictures' colours are divided are closer."""


def magnitude(array: Array) -> float:
    """The largest absolute value; NaN if there is one."""
    return float(np.maximum.reduce(np.abs(array), axis=None, initial=0))


def require_moderate(*terms: Array) -> None:
    """The rule of precision, for each constant term that a fusion moves within a sum, or makes.

    A large term swallows the others, as a mask's does, or cancels against one, as an offset's
    does. Either way the result depends on where in the sum it is added.
    """
    for term in terms:
        require(magnitude(term) <= MAX_TERM, "a term is so large that others would be rounded")


def require_not_swallowed(shift: Array, term: Array) -> None:
    """The same rule, for a shift that joins a constant which was added before it.

    That constant may cancel exactly, as in `(1 - p) + 1e-10`. The shift then tells the order of
    the results.
    """
    is_kept = magnitude(term) <= MAX_TERM * magnitude(shift) or not shift.any()
    require(is_kept, "a term is so small that another would swallow it")


def require_no_swelling(*arrays: Array) -> None:
    """Declines if arithmetic on these would broadcast them to something large."""
    size = np.broadcast(*arrays).size
    require(
        size <= max(SPARE_ELEMENTS, *(array.size for array in arrays)), "a constant would swell"
    )


class Limits(NamedTuple):
    """Those that depend on the run. A pass that is asked for by name has none of them.

    Attributes:
        copies_weights: Whether large weights that others read too may be copied.
        granularity: What will share a scale if the run quantizes weights: a block, a channel
            or a layer.
    """

    copies_weights: bool = True
    granularity: str | None = None

    @staticmethod
    def of(fusion: Pass) -> Limits:
        return Limits() if fusion.requested else fusion.context.state(_of_default_passes)

    def allow_changing(self, constant: Value | None) -> bool:
        """False if the file would hold large weights twice."""
        return self.copies_weights or constant is None or not constant.would_duplicate()

    def check_change(self, *constants: Value | None) -> None:
        require(all(map(self.allow_changing, constants)), "the weights are large and shared")

    def check_spread(self, scale: Array, channel_axis: int | None = None) -> None:
        """Declines if weights that will share a scale would be multiplied by unequal factors.

        Args:
            scale: It has the rank of the weights.
            channel_axis: Theirs, if they can have a scale for each channel.
        """
        if self.granularity is None:
            return
        kept = None if self.granularity == "layer" else channel_axis  # no block spans two channels
        axes, sizes = tuple(axis for axis in range(scale.ndim) if axis != kept), np.abs(scale)
        is_even = (sizes.max(axes) <= MAX_SPREAD * sizes.min(axes)).all()
        require(is_even, "weights that are quantized together would get unequal sizes")

    def check_offset(self, offset: Array) -> None:
        """For what a shift of a layer's input adds to its results, once the weights see it."""
        require_moderate(offset)
        is_small = self.granularity is None or magnitude(offset) <= MAX_ROUNDED_TERM
        require(is_small, "the offset would amplify the errors of the quantized weights")


def _of_default_passes(context: Context) -> Limits:
    quantizes = any("integer weights" in kind.provides for kind in context.passes)
    granularity = (context.options.get("granularity") or "channel") if quantizes else None
    return Limits(copies_weights=False, granularity=granularity)
