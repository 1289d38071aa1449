"""Writes TFLite's sparse encoding."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from circle_core import Array, DType, SparseLevel, Sparsity, UsageError, Value

from .index_map import permuted
from .settings import Settings

_DENSE, _COMPRESSED = "d", "s"


class Encoding(NamedTuple):
    """Axis `block_map[i]` is cut into blocks of `block_size[i]`, whose axes come last and are dense."""

    traversal_order: tuple[int, ...]
    formats: tuple[str, ...]
    block_size: tuple[int, ...]
    block_map: tuple[int, ...]

    @staticmethod
    def of(settings: Settings) -> Encoding:
        if settings.sparsify_block_size is None:
            raise UsageError("a sparse encoding needs --sparsify-block-size")
        return Encoding(
            tuple(settings.sparsify_traversal_order),
            tuple(settings.sparsify_format),
            tuple(settings.sparsify_block_size),
            tuple(settings.sparsify_block_map),
        )

    def encode(self, value: Value) -> Value:
        self._check(value)
        blocked = self._blocked(value.data).transpose(self.traversal_order)
        formats = permuted(self.formats + (_DENSE,) * len(self.block_map), self.traversal_order)
        is_set = np.ascontiguousarray(blocked != 0)
        # The positions that are stored, as flat indices into the axes that have been walked.
        kept, count = np.zeros(1, np.int64), 1
        levels = []
        for size, kind in zip(blocked.shape, formats, strict=True):
            if kind == _DENSE:
                occupied = np.ones((len(kept), size), bool)
            else:
                occupied = np.logical_or.reduce(is_set.reshape(count, size, -1)[kept], axis=2)
            parents, indices = np.nonzero(occupied)
            levels.append(SparseLevel(size) if kind == _DENSE else _compressed(occupied, indices))
            kept, count = kept[parents] * size + indices, count * size
        sparsity = Sparsity(self.traversal_order, self.block_map, tuple(levels))
        return Value.sparse(blocked.ravel()[kept], sparsity, like=value)

    def _blocked(self, array: Array) -> Array:
        """The array with an axis added, after its own, for each axis that is cut into blocks."""
        for axis, size in zip(self.block_map, self.block_size, strict=True):
            cut = array.reshape(*array.shape[:axis], -1, size, *array.shape[axis + 1 :])
            array = np.moveaxis(cut, axis + 1, -1)
        return array

    def _check(self, value: Value) -> None:
        def expect(condition: object, complaint: str) -> None:
            if not condition:
                raise UsageError(f"cannot sparsify {value.name!r}, {value.type}: {complaint}")

        rank, axes = value.rank, set(self.block_map)
        is_numeric = value.dtype.is_float or value.dtype.is_integer
        expect(is_numeric and value.dtype.bits >= 8, "its type has no sparse encoding")
        expect(rank and value.size, "it has no axes or no elements")
        expect(
            len(self.formats) == rank and set(self.formats) <= {_DENSE, _COMPRESSED},
            "the format needs a 'd' or an 's' for each axis",
        )
        expect(
            len(axes) == len(self.block_map) == len(self.block_size) and axes <= set(range(rank)),
            "the block map needs a different axis for each block size",
        )
        count, own_axes = rank + len(axes), self.traversal_order[:rank]
        expect(
            _is_order_of(count, self.traversal_order) and _is_order_of(rank, own_axes),
            f"the traversal order needs each of 0 to {count - 1} once, the blocks' axes last",
        )
        for axis, size in zip(self.block_map, self.block_size, strict=True):
            divides = size > 0 and value.static_shape[axis] % size == 0
            expect(divides, f"the block size {size} does not divide axis {axis}")


def _is_order_of(count: int, axes: Sequence[int]) -> bool:
    return sorted(axes) == list(range(count))


def _compressed(occupied: Array, indices: Array) -> SparseLevel:
    segments = np.concatenate([[0], occupied.sum(axis=1).cumsum()])
    return SparseLevel(
        segments=tuple(segments.tolist()),
        indices=tuple(indices.tolist()),
        segment_type=_index_type(segments),
        index_type=_index_type(indices),
    )


def _index_type(numbers: Array) -> DType:
    return DType.UINT16 if numbers.max(initial=0) <= DType.UINT16.limits[1] else DType.INT32
