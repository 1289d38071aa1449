"""Arithmetic on dimensions that may be unknown."""

from __future__ import annotations

import math
from collections.abc import Iterable

from circle_core import Dim, ModelError, Shape, Value, shape_text


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise ModelError(complaint)


def of_rank(value: Value, rank: int) -> Shape:
    """The shape of an operand that must have that rank."""
    if value.rank != rank:
        raise ModelError(f"{value.name!r} is {value.type}, and should have rank {rank}")
    return value.shape


def of_min_rank(value: Value, rank: int) -> Shape:
    """The shape of an operand that must have at least that rank."""
    if value.rank < rank:
        raise ModelError(f"{value.name!r} is {value.type}, and should have rank {rank} or more")
    return value.shape


def integers(value: Value, count: int | None = None) -> tuple[int, ...]:
    """The elements of an operand that holds axes or sizes; if given, `count` of them."""
    if not value.dtype.is_integer:
        raise ModelError(f"{value.name!r} is {value.type}, and should hold integers")
    if count is not None and value.is_static and value.size != count:
        raise ModelError(f"{value.name!r} has {value.size} elements, and should have {count}")
    return value.ints


def integer(value: Value) -> int:
    """The one element of an operand that holds an axis or a size."""
    return integers(value, 1)[0]


def product(dims: Iterable[Dim]) -> Dim:
    """Unknown if any factor is, unless another is 0."""
    factors = list(dims)
    if None in factors:
        return 0 if 0 in factors else None
    return math.prod(factors)  # type: ignore[arg-type]


def plus(dim: Dim, other: Dim) -> Dim:
    return None if dim is None or other is None else dim + other


def divided(dim: Dim, divisor: int) -> Dim:
    if divisor <= 0 or (dim is not None and dim % divisor):
        raise ModelError(f"a dimension of {dim} cannot be divided into {divisor} equal parts")
    return None if dim is None else dim // divisor


def unify(*shapes: Shape) -> Shape:
    """The one shape that all of `shapes` describe: a known dimension wins."""
    if len(set(map(len, shapes))) == 1:
        known = [set(dims) - {None} for dims in zip(*shapes, strict=True)]
        if all(len(dims) <= 1 for dims in known):
            return tuple(dims.pop() if dims else None for dims in known)
    raise ModelError(f"the shapes {' and '.join(map(shape_text, shapes))} should agree")


def broadcast(*shapes: Shape) -> Shape:
    """The shape that all of `shapes` stretch to. An unknown dimension may be 1, or any other."""
    result: list[Dim] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, dim in enumerate(shape, len(result) - len(shape)):
            if dim == result[axis] or dim == 1:
                continue
            if result[axis] == 1 or result[axis] is None:
                result[axis] = dim
            elif dim is not None:
                raise ModelError(
                    f"the shapes {' and '.join(map(shape_text, shapes))} don't broadcast"
                )
    return tuple(result)


def with_dim(shape: Shape, axis: int, *dims: Dim) -> Shape:
    """`shape` with `dims`, of which there may be none or several, in place of one axis."""
    return (*shape[:axis], *dims, *shape[axis + 1 :])
