"""Compares two versions of a model on one sample."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Array, CircleError, DType, Graph, Value, shape_text

from ..reals import is_scaled
from .runners import Runner

_RELATIVE_TOLERANCE = {DType.FLOAT16: 1e-2}
"""Ten of its rounding steps."""
_DEFAULT_RELATIVE_TOLERANCE = 1e-3
"""Far above what float32 sums in another order differ by, and a quarter of one step of 8 bits."""
_ABSOLUTE_TOLERANCE = 1e-6
"""What is left where float32 numbers near one cancel."""
_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)


class Incomparable(Exception):
    """Two versions of a model cannot be compared. The message says why."""


class Outcome(NamedTuple):
    """An output of the original, and what the two versions give for it."""

    output: Value
    expected: Array
    actual: Array

    def difference(self) -> str | None:
        """How the two differ by more than rounding, if they do."""
        name, expected, actual = self.output.name, self.expected, self.actual
        if (actual.shape, actual.dtype) != (expected.shape, expected.dtype):
            found, wanted = (f"{each.dtype}{shape_text(each.shape)}" for each in (actual, expected))
            return f"{name!r} is {found}, and was {wanted}"
        if (actual == expected).all() or not (wrong := ~self._agreement()).any():
            return None
        place = tuple(np.argwhere(wrong)[0].tolist())
        return (
            f"{name!r} differs in {wrong.sum():,} of {wrong.size:,} elements; "
            f"at {list(place)} it is {actual[place]!s}, and was {expected[place]!s}"
        )

    def _agreement(self) -> Array:
        expected, qparam = self.expected, self.output.qparam
        if expected.dtype.kind not in "fc":
            return np.asarray(self.actual == expected)
        if qparam and is_scaled(self.output):
            # Sums in another order may round to the next step.
            relative, absolute = 0.0, 1.5 * max(qparam.scale)
        else:
            # A median, so that one huge element, as of a mask, doesn't excuse all others.
            sizes = np.abs(expected[np.isfinite(expected) & (expected != 0)])
            relative = _RELATIVE_TOLERANCE.get(self.output.dtype, _DEFAULT_RELATIVE_TOLERANCE)
            typical = float(np.median(sizes.astype(float))) if sizes.size else 0
            absolute = relative * typical + _ABSOLUTE_TOLERANCE
        with np.errstate(all="ignore"):
            close = np.isclose(self.actual, expected, relative, absolute)
        return np.asarray(close | np.isnan(expected))


def first_difference(found: Iterable[Outcome]) -> str | None:
    return next(filter(None, map(Outcome.difference, found)), None)


def outcomes(
    before: Graph,
    changed: Runner,
    sample: Sequence[Array],
    expected: Sequence[Array],
    *,
    new_interface: bool,
) -> Iterator[Outcome]:
    """Runs `changed` on a sample for which the graph `before` gave `expected`.

    Args:
        new_interface: Whether a pass may have changed the layout of inputs and outputs, or chosen
            other outputs. They are then matched by name.
    """
    after = changed.graph
    pairs = list(zip(before.outputs, expected, strict=True))
    if new_interface:
        if len(after.inputs) != len(before.inputs):
            raise Incomparable("the model has other inputs now")
        sample = list(map(laid_out, sample, before.inputs, after.inputs))
        pairs = _by_name(pairs, after.outputs)
    if len(pairs) != len(after.outputs):
        raise CircleError(f"it has {len(after.outputs)} outputs, and had {len(pairs)}")
    for (old, wanted), new, actual in zip(pairs, after.outputs, changed.run(sample), strict=True):
        yield Outcome(old, wanted, laid_out(actual, new, old) if new_interface else actual)


def _by_name(
    pairs: list[tuple[Value, Array]], outputs: Sequence[Value]
) -> list[tuple[Value, Array]]:
    if [value.name for value, _ in pairs] == [value.name for value in outputs]:
        return pairs  # names may be empty or repeated
    named = {value.name: (value, array) for value, array in pairs}
    if strangers := [value.name for value in outputs if value.name not in named]:
        raise Incomparable(f"{strangers[0]!r} was no output before")
    return [named[value.name] for value in outputs]


def laid_out(array: Array, source: Value, target: Value) -> Array:
    """The elements of `source` in the layout of `target`."""
    if source.rank == 4 and source.shape[1:] != target.shape[1:]:
        for order in (_CHANNELS_LAST, _CHANNELS_FIRST):
            if tuple(source.shape[axis] for axis in order[1:]) == target.shape[1:]:
                return array.transpose(order)
    return array
