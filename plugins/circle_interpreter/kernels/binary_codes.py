"""Layers with binary-coded weights: each row is a sum of scaled vectors of +1 and -1."""

from __future__ import annotations

from typing import Any

import numpy as np

from circle_core import Array, OpTable, ops

from ..hookspecs import Kernel
from .indexing import in_range

kernels: OpTable[Kernel] = OpTable()


def _decoded(scales: Array, codes: Array, clusters: Array, width: int) -> Array:
    """The matrix [rows, width].

    A cluster (terms, rows) says that so many rows have so many terms each. A row's terms follow
    each other in `scales` and `codes`, and a code's lowest bit is its first column.
    """
    terms, rows = clusters.reshape(-1, 2).T
    if (terms < 1).any() or (terms.astype(np.int64) * rows).sum() != len(codes):
        raise ValueError(f"its clusters don't describe {len(codes)} codes")
    bits = np.unpackbits(np.ascontiguousarray(codes).view(np.uint8), axis=1, bitorder="little")
    scaled = np.where(bits[:, :width], scales[:, None], -scales[:, None])
    lengths = terms.repeat(rows)
    return np.add.reduceat(scaled, lengths.cumsum() - lengths)


@kernels.register(ops.BCQFullyConnected)
def fully_connected(
    node: ops.BCQFullyConnected,
    x: Array,
    scales: Array,
    codes: Array,
    bias: Array | None,
    clusters: Array,
) -> Any:
    """Each column of `x` is a sample."""
    product = _decoded(scales, codes, clusters, node.weights_hidden_size) @ x
    return product if bias is None else product + bias[:, None]


@kernels.register(ops.BCQGather)
def gather(
    node: ops.BCQGather, scales: Array, codes: Array, indices: Array, clusters: Array
) -> Any:
    table = _decoded(scales, codes, clusters, node.input_hidden_size)
    return table.take(in_range(indices, table.shape[node.axis]), node.axis)
