"""Explicit changes of layout. The passes cancel those that meet."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from circle_core import Builder, Value, ops, require


def stored_weights(x: Value) -> Value | None:
    """The constant that `x` is, or that it is dequantized from."""
    source = x.producer.input if isinstance(x.producer, ops.Dequantize) else x
    return source if source.is_constant else None


def transposed(build: Builder, x: Value, perm: Sequence[int]) -> Value:
    """As numpy's transpose. Weights are rearranged without an operator."""
    perm = [ops.normalized_axis(axis, x.rank) for axis in perm]
    require(sorted(perm) == list(range(x.rank)), f"{perm} is no permutation for {x.type}")
    if perm == sorted(perm):
        return x
    return _rearranged(build, x, perm) or build.transpose(x, perm)


def unsqueezed(build: Builder, x: Value, axes: Iterable[int]) -> Value:
    """With new axes of length 1 at these places of the result."""
    axes = list(axes)
    places = sorted(ops.normalized_axis(axis, x.rank + len(axes)) for axis in axes)
    sources: list[int | None] = list(range(x.rank))
    for place in places:
        sources.insert(place, None)
    if weights := _rearranged(build, x, sources):
        return weights
    for place in places:
        x = build.expand_dims(x, place)
    return x


def squeezed(build: Builder, x: Value, axes: Iterable[int]) -> Value:
    """Without these axes of length 1."""
    places = sorted({ops.normalized_axis(axis, x.rank) for axis in axes})
    return build.squeeze(x, squeeze_dims=places) if places else x


def _rearranged(build: Builder, x: Value, sources: Sequence[int | None]) -> Value | None:
    """Weights need no operator: they are rearranged when they are read, quantized ones too.

    Args:
        sources: For each axis of the result, the axis of `x` that it is, or None for a new one.
    """
    if (weights := stored_weights(x)) is None:
        return None
    qparam, perm = weights.qparam, [axis for axis in sources if axis is not None]
    if qparam and len(qparam.scale) > 1:
        qparam = qparam.replace(axis=sources.index(qparam.axis))
    shape = tuple(1 if axis is None else weights.static_shape[axis] for axis in sources)
    result = weights.derive(lambda array: array.transpose(perm), shape=shape, qparam=qparam)
    return result if weights is x else build.dequantize(result)


def swapped_with_last(build: Builder, x: Value, axis: int) -> Value:
    """For operators that work along the last axis. Doing it again undoes it."""
    perm = list(range(x.rank))
    axis = ops.normalized_axis(axis, x.rank)
    perm[axis], perm[-1] = perm[-1], perm[axis]
    return transposed(build, x, perm)


def moved(build: Builder, x: Value, source: int, destination: int) -> Value:
    """As numpy's moveaxis."""
    perm = list(range(x.rank))
    perm.insert(ops.normalized_axis(destination, x.rank), perm.pop(source))
    return transposed(build, x, perm)


def channels_last(build: Builder, x: Value) -> Value:
    """From NCHW to NHWC, and likewise for other ranks."""
    return moved(build, x, 1, -1)


def channels_first(build: Builder, x: Value) -> Value:
    """From NHWC to NCHW, and likewise for other ranks."""
    return moved(build, x, -1, 1)
