"""Forms that ONE's quantizer leaves a model in, and that its backends may rely on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import numpy as np

from circle_core import Module, Value, ops


def give_reshapes_an_operand(module: Module) -> None:
    for graph in module.graphs:
        for node in graph:
            if isinstance(node, ops.Reshape) and not node.shape and node.new_shape:
                node.shape = Value.constant(node.new_shape, name=f"{node.result.name}_shape")


@contextlib.contextmanager
def keeping_sparsity(module: Module) -> Iterator[None]:
    """Quantization makes sparse filters dense. This undoes that where their gaps still hold 0."""
    sparse = {
        node: node.filter
        for graph in module.graphs
        for node in graph
        if isinstance(node, ops.FullyConnected) and node.filter.sparsity
    }
    yield
    for node, original in sparse.items():
        if node.graph and node.filter.is_constant:
            node.filter = _encoded_like(original, node.filter)


def _encoded_like(original: Value, dense: Value) -> Value:
    assert original.sparsity is not None
    count = original.stored_bytes * 8 // original.dtype.bits
    ordinals = original.sparsity.densify(
        np.arange(1, count + 1, dtype=np.int32), dense.static_shape
    )
    is_stored = ordinals > 0
    if dense.data[~is_stored].any():
        return dense
    stored = np.zeros(count, dense.dtype.numpy)
    stored[ordinals[is_stored] - 1] = dense.data[is_stored]
    return Value.sparse(stored, original.sparsity, like=dense)
