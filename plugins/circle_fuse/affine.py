"""`x * scale + shift`: what an operator with a constant operand does to its other one."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np

from circle_core import Array, DType, Node, Value, ops, require

MAX_SCALE = 2.0**40
"""Large weights are scaled unseen, so the scale must be too small to make them overflow."""
MAX_SHIFT = 2.0**12
"""A larger shift rounds, masks or cancels an offset. It matters where in a sum that happens."""


class Affine(NamedTuple):
    """Both arrays have the rank of the tensor that they apply to, and broadcast to its shape."""

    scale: Array
    shift: Array

    @staticmethod
    def of(x: Value, scale: Array | float = 1, shift: Array | float = 0) -> Affine:
        """Declines if the constants would stretch `x`, or raise its rank."""
        arrays = [np.asarray(part, np.float32) for part in (scale, shift)]
        require(all(array.ndim <= x.rank for array in arrays), "the constant raises the rank")
        affine = Affine(*(array[(np.newaxis,) * (x.rank - array.ndim)] for array in arrays))
        for array in affine:
            fits = all(dim in (1, own) for dim, own in zip(array.shape, x.shape, strict=True))
            require(fits, "the constant stretches its partner")
        return affine

    @property
    def scales(self) -> bool:
        return bool((self.scale != 1).any())

    @property
    def shifts(self) -> bool:
        return bool(self.shift.any())

    @property
    def is_moderate(self) -> bool:
        """Whether moving it leaves the rounding about as it was."""
        return bool((np.abs(self.shift) <= MAX_SHIFT).all())

    def map(self, function: Callable[[Array], Array]) -> Affine:
        return Affine(function(self.scale), function(self.shift))

    def then(self, later: Affine) -> Affine:
        return Affine(product(self.scale, later.scale), later.apply(self.shift))

    def apply(self, array: Array) -> Array:
        return as_float32(array.astype(np.float64) * self.scale + self.shift)

    def without_shift(self) -> Affine:
        return Affine(self.scale, np.zeros((1,) * self.shift.ndim, np.float32))


def as_affine(node: Node) -> tuple[Value, Affine]:
    """The operand `x` of a Neg, or of arithmetic with a constant, and what is done to it."""
    require(node.result.dtype is DType.FLOAT32, "it is not float32")
    if isinstance(node, ops.Neg):
        return node.input, Affine.of(node.input, scale=-1)
    assert isinstance(node, ops.Arithmetic)
    x, constant = (node.x, node.y.data) if node.y.is_constant else (node.y, node.x.data)
    if isinstance(node, ops.Add):
        return x, Affine.of(x, shift=constant)
    if isinstance(node, ops.Sub):
        return x, Affine.of(x, shift=-constant) if x is node.x else Affine.of(x, -1, constant)
    if isinstance(node, ops.Div):
        require(x is node.x, "the constant is the dividend")
        constant = quotient(np.ones(()), constant)
    return x, Affine.of(x, scale=constant)


def only_along(array: Array, axes: Container[int]) -> Array:
    """`array` with length 1 on all other axes. Declines if it varies along one of them."""
    cut = array[tuple(slice(None if axis in axes else 1) for axis in range(array.ndim))]
    require(cut.size == array.size or (cut == array).all(), "the constant varies along other axes")
    return np.asarray(cut)


def product(first: Array, second: Array) -> Array:
    return as_float32(first.astype(np.float64) * second)


def quotient(dividend: Array, divisor: Array) -> Array:
    require(divisor.all(), "it would divide by zero")
    return as_float32(dividend.astype(np.float64) / divisor)


def as_float32(exact: Array) -> Array:
    """Declines if a number is out of float32's range, at either end."""
    limits, sizes = np.finfo(np.float32), np.abs(exact)
    require((sizes <= limits.max).all(), "a constant would overflow")
    # Next to numbers of ordinary size, one that vanishes is a rounding error like any other.
    require(not 0 < sizes.max(initial=0) < limits.tiny, "a constant would underflow")
    return np.asarray(exact, np.float32)
