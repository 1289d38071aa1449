"""Lengths and positions: numbers where they are static, and else int32 scalars of the graph."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence

from circle_core import MAX_RANK, Builder, DType, Shape, Value, ops, require
from circle_inference.api import known_elements

from .casts import INT32_MAX, int32, saturated_int32

Length = int | Value

_ON_NUMBERS: dict[type[ops.Binary], Callable[[int, int], int]] = {
    ops.Add: operator.add,
    ops.Sub: operator.sub,
    ops.Mul: operator.mul,
    ops.FloorDiv: operator.floordiv,
    ops.Maximum: max,
    ops.Minimum: min,
}


def integer(given: Value) -> int:
    """The only number of a constant input, such as an axis."""
    numbers = integers(given)
    require(len(numbers) == 1, f"its input {given.name!r} must be one number")
    return numbers[0]


def integers(given: Value | Sequence[int] | None) -> list[int]:
    """The numbers of a constant input, or of the attribute that older versions have in its place."""
    if isinstance(given, Value):
        require(given.is_constant, f"its input {given.name!r} must be a constant")
        return [int(number) for number in given.ints]
    return list(given or ())


def length(build: Builder, x: Value, axis: int) -> Length:
    """The dimension of one axis."""
    dim = x.shape[axis]
    return build.gather(build.shape(x), axis % x.rank) if dim is None else dim


def lengths(build: Builder, x: Value) -> list[Length]:
    """The dimensions of all axes."""
    return [length(build, x, axis) for axis in range(x.rank)]


def is_length_of(dim: Length, x: Value, axis: int) -> bool:
    """Whether `dim` was read from that place of x's shape."""
    if not (isinstance(dim, Value) and isinstance(node := dim.producer, ops.Gather)):
        return dim == x.shape[axis]
    shape, index = node.input.producer, node.indices
    return (
        isinstance(shape, ops.Shape)
        and shape.input is x
        and index.is_constant
        and index.ints == (axis,)
    )


def entries(
    build: Builder, given: Value | Sequence[int], *, saturate: bool = False
) -> list[Length]:
    """The elements of a small tensor of lengths, or of an attribute in its place.

    Args:
        saturate: Whether a huge number stands for "all", and so becomes the greatest int32.
    """
    if not isinstance(given, Value) or given.is_constant:
        numbers = integers(given)
        return [max(-INT32_MAX, min(each, INT32_MAX)) if saturate else each for each in numbers]
    if (parts := _parts(build, given, saturate)) is not None:
        return parts
    narrow = saturated_int32(build, given) if saturate else int32(build, given)
    if given.rank == 0:
        return [narrow]
    flat = narrow if given.rank == 1 else build.reshape(narrow, [given.size])
    return [
        build.gather(flat, place) if dim is None else dim
        for place, dim in enumerate(known_elements(given))
    ]


def _parts(build: Builder, x: Value, saturate: bool) -> list[Length] | None:
    """The elements of a vector, if it only rearranges others. Exporters assemble shapes so."""
    node = x.producer
    if isinstance(node, ops.Join) and x.rank == 1:
        return [each for part in node.inputs for each in entries(build, part, saturate=saturate)]
    if isinstance(node, ops.View) or (
        isinstance(node, ops.Cast) and node.input.dtype is DType.INT32
    ):
        return entries(build, node.input, saturate=saturate)
    if isinstance(node, ops.Gather | ops.Slice) and node.input.rank == 1 and node.input.is_static:
        places = node.values[1]
        if places.is_constant and x.is_static and node.input.size <= MAX_RANK:
            whole = entries(build, node.input, saturate=saturate)
            is_run = isinstance(node, ops.Slice)
            return whole[places.ints[0] :][: x.size] if is_run else [whole[n] for n in places.ints]
    return None


def static(dims: Iterable[Length]) -> Shape:
    """The shape that has None for each computed length."""
    return tuple(None if isinstance(dim, Value) else dim for dim in dims)


def vector(build: Builder, dims: Sequence[Length]) -> Value:
    """The lengths as one int32 tensor."""
    numbers = [dim for dim in dims if not isinstance(dim, Value)]
    require(all(abs(number) <= INT32_MAX for number in numbers), f"{numbers} exceeds 32 bits")
    return build.pack(*dims) if len(numbers) < len(dims) else build.constant(numbers, DType.INT32)


def combined(build: Builder, kind: type[ops.Binary], first: Length, second: Length) -> Length:
    """The sum, difference, product, quotient, maximum or minimum of two lengths."""
    if isinstance(first, Value) or isinstance(second, Value):
        return build.node(kind, first, second).result
    return _ON_NUMBERS[kind](first, second)


def product(build: Builder, dims: Sequence[Length]) -> Length:
    """How many elements a tensor of these dimensions has."""
    total: Length = 1
    for dim in sorted(dims, key=lambda dim: isinstance(dim, Value)):  # the numbers first
        total = dim if total == 1 else combined(build, ops.Mul, total, dim)
    return total
