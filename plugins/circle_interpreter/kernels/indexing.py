"""Kernels that read or write at computed positions."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, Node, OpTable, ops

from ..hookspecs import Kernel
from .moving import affordable, ints

kernels: OpTable[Kernel] = OpTable()


def in_range(indices: Array, length: int) -> Array:
    """Runtimes refuse a negative index, where numpy would count from the end."""
    outside = (indices < 0) | (indices >= length)
    if outside.any():
        raise ValueError(f"the index {indices[outside].flat[0]} is outside 0 to {length - 1}")
    return indices


def _coordinates(indices: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
    """A numpy index, from an array whose last axis holds positions in `shape`."""
    return tuple(in_range(indices[..., axis], shape[axis]) for axis in range(indices.shape[-1]))


@kernels.register(ops.Gather)
def gather(node: ops.Gather, x: Array, indices: Array) -> Any:
    axis = ops.normalized_axis(node.axis, x.ndim)
    batch_dims = node.batch_dims + (indices.ndim if node.batch_dims < 0 else 0)
    in_range(indices, x.shape[axis])
    if not batch_dims:
        return x.take(indices, axis)
    batch = np.ndindex(x.shape[:batch_dims])
    taken = [x[each].take(indices[each], axis - batch_dims) for each in batch]
    shape = *x.shape[:axis], *indices.shape[batch_dims:], *x.shape[axis + 1 :]
    return np.reshape(taken, shape)


@kernels.register(ops.EmbeddingLookup)
def embedding_lookup(node: ops.EmbeddingLookup, indices: Array, table: Array) -> Any:
    return table[in_range(indices, len(table))]


@kernels.register(ops.GatherNd)
def gather_nd(node: ops.GatherNd, x: Array, indices: Array) -> Any:
    return x[_coordinates(indices, x.shape)]


@kernels.register(ops.ScatterNd)
def scatter_nd(node: ops.ScatterNd, indices: Array, updates: Array, shape: Array) -> Array:
    result = np.zeros(affordable(ints(shape), updates), updates.dtype)
    np.add.at(result, _coordinates(indices, result.shape), updates)
    return result


@kernels.register(ops.SparseToDense)
def sparse_to_dense(
    node: ops.SparseToDense, indices: Array, shape: Array, elements: Array, default: Array
) -> Array:
    result = np.full(affordable(ints(shape), default), default.item(), default.dtype)
    if indices.size:
        result[_coordinates(indices.reshape(-1, result.ndim), result.shape)] = elements
    return result


@kernels.register(ops.DynamicUpdateSlice)
def dynamic_update_slice(node: Node, x: Array, update: Array, start: Array) -> Array:
    """A start that is too late is moved back until the update fits."""
    begin = start.clip(0, np.subtract(x.shape, update.shape))
    result = x.copy()
    result[tuple(map(slice, begin, begin + update.shape))] = update
    return result


@kernels.register(ops.OneHot)
def one_hot(node: ops.OneHot, indices: Array, depth: Array, on: Array, off: Array) -> Array:
    affordable([*indices.shape, depth.item()], on)
    is_on = indices[..., None] == np.arange(depth.item())
    return np.moveaxis(np.where(is_on, on.reshape(()), off.reshape(())), -1, node.axis)


@kernels.register(ops.ReverseSequence)
def reverse_sequence(node: ops.ReverseSequence, x: Array, lengths: Array) -> Array:
    result = x.copy()
    sequences = np.moveaxis(result, (node.batch_dim, node.seq_dim), (0, 1))
    for sequence, length in zip(sequences, in_range(lengths, sequences.shape[1] + 1), strict=True):
        sequence[:length] = sequence[:length][::-1]
    return result


@kernels.register(ops.MatrixSetDiag)
def matrix_set_diag(node: Node, x: Array, diagonal: Array) -> Array:
    result, places = x.copy(), np.arange(min(x.shape[-2:]))
    result[..., places, places] = diagonal
    return result


@kernels.register(ops.MatrixDiag)
def matrix_diag(node: ops.MatrixDiag, diagonal: Array) -> Array:
    zeros = np.zeros((*diagonal.shape, diagonal.shape[-1]), diagonal.dtype)
    return matrix_set_diag(node, zeros, diagonal)


@kernels.register(ops.Where)
def where(node: ops.Where, condition: Array) -> Array:
    return np.argwhere(condition)


@kernels.register(ops.Unique)
def unique(node: ops.Unique, x: Array) -> list[Array]:
    """In order of first occurrence."""
    _, firsts, inverse = np.unique(x, return_index=True, return_inverse=True)
    return [x[np.sort(firsts)], firsts.argsort().argsort()[inverse]]


@kernels.register(ops.HashtableLookup)
def hashtable_lookup(node: Node, wanted: Array, keys: Array, entries: Array) -> list[Array]:
    """The keys are sorted. One that isn't there gives zeros."""
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    found, hits = entries[places], keys[places] == wanted
    found[~hits] = b"" if found.dtype.hasobject else 0
    return [found, hits]


@kernels.register(ops.EmbeddingLookupSparse)
def embedding_lookup_sparse(
    node: ops.EmbeddingLookupSparse,
    ids: Array,
    indices: Array,
    shape: Array,
    weights: Array,
    table: Array,
) -> Array:
    """Combines the weighted rows along the last axis of a sparse tensor: sum, mean, or sqrtn."""
    bags = ints(shape)[:-1]
    weights = weights.reshape(-1, *[1] * (table.ndim - 1))

    def summed(terms: Array) -> Array:
        sums = np.zeros(affordable([*bags, *terms.shape[1:]], table), table.dtype)
        np.add.at(sums, _coordinates(indices[:, :-1], sums.shape), terms)
        return sums

    sums = summed(table[in_range(ids, len(table))] * weights)
    divisor = [np.ones(()), summed(weights), np.sqrt(summed(weights**2))][node.combiner]
    return np.asarray(sums / np.where(divisor, divisor, 1))
