"""Explicit changes of layout. The passes cancel those that meet."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, Value


def transposed(build: Builder, value: Value, perm: Sequence[int]) -> Value:
    """A constant is rearranged only when it is read, and needs no operator."""
    if not value.is_constant or value.is_quantized:
        return build.transpose(value, perm)
    shape = tuple(value.static_shape[axis] for axis in perm)
    return value.derive(lambda array: array.transpose(perm), shape=shape)


def channels_last(build: Builder, value: Value) -> Value:
    return transposed(build, value, [0, *range(2, value.rank), 1])


def channels_first(build: Builder, value: Value) -> Value:
    return transposed(build, value, [0, value.rank - 1, *range(1, value.rank - 1)])
