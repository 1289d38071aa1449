"""`x * scale + shift`: what an operator with a constant operand does to its other one."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import NamedTuple

import numpy as np

from circle_core import Array, DType, Node, Value, ops, require

from .limits import magnitude, require_moderate, require_not_swallowed

ONE, ZERO = np.ones((), np.float32), np.zeros((), np.float32)
_TINY, _HUGE = float(np.finfo(np.float32).tiny), float(np.finfo(np.float32).max)


class Affine(NamedTuple):
    """Each part is left at its default, or has the rank of the tensor and broadcasts to its shape."""

    scale: Array = ONE
    shift: Array = ZERO

    @property
    def scales(self) -> bool:
        return self.scale is not ONE

    @property
    def shifts(self) -> bool:
        return self.shift is not ZERO

    def on(self, x: Value) -> Affine:
        """With the rank of `x`. Declines if broadcasting would stretch `x`, or raise its rank."""

        def aligned(array: Array) -> Array:
            shape = (1,) * (x.rank - array.ndim) + array.shape
            require(len(shape) == x.rank, "the constant raises the rank")
            for dim, own in zip(shape, x.shape, strict=True):
                require(dim in (1, own), "the constant stretches its partner")
            return array.reshape(shape)

        return self.map(aligned)

    def map(self, function: Callable[[Array], Array]) -> Affine:
        scale, shift = self
        return Affine(
            ONE if scale is ONE else function(scale), ZERO if shift is ZERO else function(shift)
        )

    def then(self, later: Affine) -> Affine:
        require_not_swallowed(later.shift, Affine(later.scale).apply(self.shift))
        return Affine(Affine(later.scale).apply(self.scale), later.apply_to_term(self.shift))

    def apply_to_term(self, term: Array) -> Array:
        """`apply`, for a constant that is added to a tensor. Declines if precision would suffer."""
        result = self.apply(term)
        require_moderate(term, self.shift, result)
        return result

    def apply(self, array: Array) -> Array:
        exact = array.astype(np.float64)
        if self.scales:
            exact = exact * self.scale
        return as_float32(exact + self.shift if self.shifts else exact)


def as_affine(node: Node) -> tuple[Value, Affine]:
    """The operand `x` of a Neg, or of arithmetic with a constant, and what is done to it."""
    require(node.result.dtype is DType.FLOAT32, "it is not float32")
    if isinstance(node, ops.Neg):
        return node.input, Affine(-ONE).on(node.input)
    assert isinstance(node, ops.Arithmetic)
    is_last = node.y.is_constant
    x, constant = (node.x, node.y.data) if is_last else (node.y, node.x.data)
    if isinstance(node, ops.Add):
        affine = Affine(shift=constant)
    elif isinstance(node, ops.Mul):
        affine = Affine(constant)
    elif isinstance(node, ops.Sub):
        affine = Affine(shift=-constant) if is_last else Affine(-ONE, constant)
    else:
        require(is_last, "the constant is the dividend")
        affine = Affine(quotient(ONE, constant))
    return x, affine.on(x)


def only_along(array: Array, axes: Container[int]) -> Array:
    """`array` with length 1 on all other axes. Declines if it varies along one of them."""
    for axis, dim in enumerate(array.shape):
        if dim != 1 and axis not in axes:
            require(dim, "the constant is empty")
            first = array.take([0], axis)
            require((first == array).all(), "the constant varies along other axes")
            array = first
    return array


def quotient(dividend: Array, divisor: Array) -> Array:
    require(divisor.all(), "it would divide by zero")
    return as_float32(dividend.astype(np.float64) / divisor)


def as_float32(exact: Array) -> Array:
    """Declines if a number is out of float32's range, at either end."""
    largest = magnitude(exact)
    require(largest <= _HUGE, "a constant would overflow")
    # Next to numbers of ordinary size, one that vanishes is a rounding error like any other.
    require(not 0 < largest < _TINY, "a constant would underflow")
    return np.asarray(exact, np.float32)
