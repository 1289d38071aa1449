"""Makes up inputs that a model accepts."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Array, DType, Graph, ModelError, Node, Value, ops

from .limits import TOO_LARGE
from .reals import is_scaled, to_real

_PLAIN_INTEGERS = 10
"""Integers that index nothing are below this."""
_BLOCKING = 1e4
"""The least factor by which a mask shuts a position out: BERT's is -10,000."""


def generated_inputs(graph: Graph, seed: int = 0, *, dynamic_size: int = 1) -> list[Array]:
    """Random elements for each input. Those that serve as indices are in range.

    Args:
        dynamic_size: What stands for each unknown dimension.
    """
    rng = np.random.default_rng(seed)

    def sample(value: Value) -> Array:
        shape = [dynamic_size if dim is None else dim for dim in value.shape]
        dtype = value.dtype
        refusal = f"no data can be made up for the input {value.name!r}: {value.type}"
        if dtype.is_opaque:
            raise ModelError(refusal)
        if dtype.bytes_for(math.prod(shape)) > MAX_COMPUTED_BYTES:
            raise ModelError(f"{refusal} is {TOO_LARGE}")
        if dtype is DType.STRING:
            return np.full(shape, b"", object)
        if dtype.numpy.kind in "fc":
            return np.asarray(rng.standard_normal(shape, np.float32), dtype.numpy)
        low, high = _integer_range(value)
        return np.asarray(rng.integers(low, high, shape, endpoint=True), dtype.numpy)

    return list(map(sample, graph.inputs))


def masks_of(graph: Graph) -> set[Value]:
    """The inputs that are used as masks of zeros and ones are: in `1 - x`, or times a huge number."""
    reached: set[Value] = set()
    for node in reversed(graph.nodes):
        carries = isinstance(
            node, ops.MovesData | ops.Cast | ops.Join | ops.Add | ops.Sub | ops.Mul
        )
        if _takes_mask(node) or (carries and not reached.isdisjoint(node.results)):
            reached.update(filter(None, node.operands))
    return reached.intersection(graph.inputs)


def _takes_mask(node: Node) -> bool:
    if not isinstance(node, ops.Sub | ops.Mul):
        return False
    numbers = (to_real(value, value.data) for value in (node.x, node.y) if value.is_constant)
    if isinstance(node, ops.Sub):
        return any((each == 1).all() for each in numbers)
    return any((np.abs(each) >= _BLOCKING).any() for each in numbers)


def with_masks(graph: Graph, sample: Sequence[Array], masks: set[Value]) -> list[Array]:
    """Makes those inputs zeros and ones, with both in each row, so that no row is shut out whole."""
    rng, changed = np.random.default_rng(0), list(sample)
    for position, value in enumerate(graph.inputs):
        if value in masks:
            mask = np.asarray(rng.integers(0, 2, sample[position].shape), sample[position].dtype)
            if mask.ndim and mask.size:
                mask[..., -1], mask[..., 0] = 0, 1
            changed[position] = mask
    return changed


def _integer_range(value: Value) -> tuple[int, int]:
    """The least and the greatest number that suits all that is done with an input."""
    if value.dtype is DType.BOOL:
        return 0, 1
    if is_scaled(value):
        return value.dtype.limits
    low, lengths = 0, []
    carriers = [value]
    for carrier in carriers:
        for user in carrier.users:
            if length := _indexed_length(user, carrier):
                lengths.append(length)
            elif isinstance(user, ops.Div | ops.FloorDiv | ops.FloorMod) and user.y is carrier:
                low = 1
            elif _passes_on(user, carrier):
                carriers += [result for result in user.results if result not in carriers]
    high = min(min(lengths, default=_PLAIN_INTEGERS) - 1, value.dtype.limits[1])
    return min(low, high), high


def _passes_on(user: Node, carrier: Value) -> bool:
    if isinstance(user, ops.MovesData | ops.Cast):
        return user.input is carrier
    if isinstance(user, ops.FloorMod):  # as for an index that may count from the end
        return user.x is carrier
    return isinstance(user, ops.Join)


def _indexed_length(user: Node, index: Value) -> int | None:
    """The length of the axis into which `index` points, if that is what `user` does with it."""
    match user:
        case ops.Gather() if user.indices is index:
            lengths = user.input.shape[user.axis :][:1]
        case ops.EmbeddingLookup() if user.indices is index:
            lengths = user.input.shape[:1]
        case ops.GatherNd() if user.indices is index and index.shape:
            lengths = user.input.shape[: index.shape[-1]]
        case ops.ScatterNd() if user.indices is index and index.shape:
            lengths = user.result.shape[: index.shape[-1]]
        case ops.SparseToDense() if user.indices is index:
            lengths = user.result.shape
        case ops.ReverseSequence() if user.seq_lengths is index:
            lengths = user.input.shape[user.seq_dim :][:1]
        case _:
            return None
    return min((length or 1 for length in lengths), default=1)
