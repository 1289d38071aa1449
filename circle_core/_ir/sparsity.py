"""TFLite's encoding of sparse constants."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._errors import ModelError
from .._limits import MAX_COMPUTED_BYTES
from .types import Array, DType


class SparseLevel(NamedTuple):
    """One axis in traversal order: dense, or compressed as CSR segments and indices."""

    dense_size: int = 0
    segments: tuple[int, ...] | None = None
    indices: tuple[int, ...] | None = None
    segment_type: DType = DType.INT32
    index_type: DType = DType.INT32


class Sparsity(NamedTuple):
    """Where the stored elements of a constant belong. Block axes are numbered after its own."""

    traversal_order: tuple[int, ...]
    block_map: tuple[int, ...]
    levels: tuple[SparseLevel, ...]

    def densify(self, stored: Array, shape: tuple[int, ...]) -> Array:
        """The whole tensor, zero where nothing is stored."""
        if math.prod(shape) * stored.itemsize > MAX_COMPUTED_BYTES:
            raise ModelError(f"a sparse constant of shape {list(shape)} is too large to densify")
        dense = np.zeros(shape, stored.dtype)
        try:
            by_axis = dict(zip(self.traversal_order, self._walk(stored.size), strict=True))
            index = [by_axis[axis] for axis in range(len(shape))]
            for block_axis, axis in enumerate(self.block_map, start=len(shape)):
                block = self.levels[self.traversal_order.index(block_axis)].dense_size
                index[axis] = index[axis] * block + by_axis[block_axis]
            dense.reshape(-1)[np.ravel_multi_index(index, shape)] = stored[: len(index[0])]
        except (ValueError, IndexError, KeyError, TypeError) as error:
            raise ModelError(f"a sparse constant's indices are damaged: {error}") from error
        return dense

    def _walk(self, stored: int) -> list[Array]:
        """For each level, the coordinate of every stored element."""
        coordinates: list[Array] = []
        count = 1
        for level in self.levels:
            if level.segments is None or level.indices is None:
                if count * level.dense_size > max(stored, MAX_COMPUTED_BYTES // 64):
                    raise ValueError("more positions than elements")
                children = np.full(count, level.dense_size)
                own = np.tile(np.arange(level.dense_size), count)
            else:
                children, own = np.diff(level.segments), np.array(level.indices, np.int64)
                if children.sum() != own.size:
                    raise ValueError("the segments don't cover the indices")
            coordinates = [*(np.repeat(above, children) for above in coordinates), own]
            count = own.size
        return coordinates
