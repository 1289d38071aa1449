"""Matrix products, and Einstein sums as such products."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Builder, Value, require

from .layouts import squeezed, stored_weights, swapped_with_last, transposed, unsqueezed
from .shapes import filled, iota, reshaped
from .sizes import Length, length, product


def transposed_matrices(build: Builder, x: Value, is_wanted: object = True) -> Value:
    """With the last two axes swapped, if that is wanted."""
    return swapped_with_last(build, x, -2) if is_wanted and x.rank > 1 else x


def matmul(build: Builder, x: Value, y: Value, bias: Value | None = None) -> Value:
    """As in numpy: a vector counts as a row on the left, and as a column on the right."""
    require(x.dtype.is_float and x.dtype is y.dtype, f"it multiplies {x.dtype} by {y.dtype}")
    if x.rank == 1:
        result = squeezed(build, matmul(build, unsqueezed(build, x, [0]), y), [-min(2, y.rank)])
    elif y.rank == 1:
        result = squeezed(build, matmul(build, x, unsqueezed(build, y, [1])), [-1])
    elif 0 in (*x.shape, *y.shape):  # the kernels divide by the lengths
        dims = np.broadcast_shapes(x.static_shape[:-2], y.static_shape[:-2])
        result = filled(build, [*dims, x.static_shape[-2], y.static_shape[-1]], build.constant(0.0))
    elif y.rank == 2 and stored_weights(y):
        require(x.shape[-1] in (None, y.shape[0]), f"{x.type} and {y.type} cannot be multiplied")
        weights, keeps_rank = transposed_matrices(build, y), x.rank > 2
        if bias and bias.shape == y.shape[1:]:
            return build.fully_connected(x, weights, bias, keep_num_dims=keeps_rank)
        result = build.fully_connected(x, weights, None, keep_num_dims=keeps_rank)
    else:
        result = build.batch_matmul(x, y)
    return build.add(result, bias) if bias else result


class _Term(NamedTuple):
    """An operand of an Einstein sum, with a letter for each of its axes."""

    value: Value
    letters: str

    def ordered(self, build: Builder, letters: Sequence[str]) -> Value:
        return transposed(build, self.value, [self.letters.index(letter) for letter in letters])

    def lengths(self, build: Builder, letters: Sequence[str]) -> list[Length]:
        return [length(build, self.value, self.letters.index(letter)) for letter in letters]


def einsum(build: Builder, *operands: Value, equation: str) -> Value:
    """As in numpy, with a product of matrices for each operand after the first."""
    inputs, output = _letters(equation, operands)
    terms = [_diagonal(build, _Term(*each)) for each in zip(operands, inputs, strict=True)]
    total = terms[0]
    for place, term in enumerate(terms[1:], 2):
        total = _contracted(build, total, term, output + "".join(inputs[place:]))
    return _summed(build, total, output).ordered(build, output)


def _letters(equation: str, operands: Sequence[Value]) -> tuple[list[str], str]:
    """The letters of each operand and of the result, with digits for the axes of an ellipsis."""
    left, arrow, right = equation.replace(" ", "").partition("->")
    terms = left.split(",")
    is_sound = all(re.fullmatch(r"[a-zA-Z]*(\.\.\.)?[a-zA-Z]*", term) for term in (*terms, right))
    require(is_sound and len(terms) == len(operands), f"{equation!r} is no equation for its inputs")
    inputs = []
    for term, operand in zip(terms, operands, strict=True):
        inputs.append(term.replace("...", "0123456789"[: operand.rank - len(term) + 3][::-1]))
        require(len(inputs[-1]) == operand.rank, f"{term!r} doesn't fit {operand.type}")
    used = "".join(inputs)
    if not arrow:
        right = "..." + "".join(sorted(c for c in used if c.isalpha() and used.count(c) == 1))
    return inputs, right.replace("...", "".join(sorted(set(filter(str.isdigit, used)))[::-1]))


def _diagonal(build: Builder, term: _Term) -> _Term:
    """Keeps the elements whose indices agree wherever a letter repeats."""
    x, letters = term
    for axis in reversed(range(x.rank)):
        if (first := letters.index(letters[axis])) < axis:
            count = length(build, x, axis)
            rows, columns = (iota(build, count, x.rank - 1 - each) for each in (first, axis))
            kept = build.select_v2(build.equal(rows, columns), x, np.zeros((), x.dtype.numpy))
            x, letters = build.sum(kept, [axis]), letters[:axis] + letters[axis + 1 :]
    return _Term(x, letters)


def _summed(build: Builder, term: _Term, kept: str) -> _Term:
    axes = [axis for axis, letter in enumerate(term.letters) if letter not in kept]
    letters = "".join(letter for letter in term.letters if letter in kept)
    return _Term(build.sum(term.value, axes), letters) if axes else term


def _contracted(build: Builder, x: _Term, y: _Term, kept: str) -> _Term:
    """One product of matrices: [batch..., rows, inner] by [batch..., inner, columns]."""
    x, y = _summed(build, x, kept + y.letters), _summed(build, y, kept + x.letters)
    batch = [letter for letter in x.letters if letter in y.letters and letter in kept]
    inner = [letter for letter in x.letters if letter not in kept]
    rows = [letter for letter in x.letters if letter not in y.letters]
    columns = [letter for letter in y.letters if letter not in x.letters]

    def as_matrices(term: _Term, down: list[str], across: list[str]) -> Value:
        sides = (product(build, term.lengths(build, side)) for side in (down, across))
        dims = [*term.lengths(build, batch), *sides]
        return reshaped(build, term.ordered(build, [*batch, *down, *across]), dims)

    result = matmul(build, as_matrices(x, rows, inner), as_matrices(y, inner, columns))
    leading = [length(build, result, axis) for axis in range(len(batch))]
    dims = [*leading, *x.lengths(build, rows), *y.lengths(build, columns)]
    return _Term(reshaped(build, result, dims), "".join([*batch, *rows, *columns]))
