"""What becomes of a constant's quantization when an operator moves its elements."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from circle_core import Array, Declined, Node, QParam, Value, ops, require


def moved_qparams(node: Node, move: Callable[[Array], list[Array]]) -> list[QParam]:
    """The quantization of each result. Raises `Declined` unless the node only moves integers.

    Args:
        move: Does to any array what the node does to its input.
    """
    sources = _sources(node)
    qparam = sources[0].qparam
    if qparam is None or qparam.details:
        raise Declined("its elements are encoded in another way than by scale and zero point")
    if len(qparam.scale) > 1:
        require(isinstance(node, ops.MovesData), "it joins constants with scales per channel")
        shape = sources[0].static_shape
        require(_fits(qparam, sources[0]), "its scales don't fit its shape")
        channels = np.broadcast_to(np.indices(shape, np.int32, sparse=True)[qparam.axis], shape)
        moved = [_per_channel(qparam, each) for each in move(channels)]
    else:
        moved = [qparam] * len(node.results)
    pairs = [*((source, qparam) for source in sources), *zip(node.results, moved, strict=True)]
    for value, wanted in pairs:
        require(value.dtype is sources[0].dtype and _has(value, wanted), "it requantizes")
    return moved


def _sources(node: Node) -> tuple[Value, ...]:
    """The operands of which the results' elements are copies."""
    if isinstance(node, ops.Concatenation | ops.Pack):
        return node.inputs
    if isinstance(node, ops.MovesData) and not isinstance(node, ops.Pad | ops.SpaceToBatchND):
        return (node.input,)
    raise Declined("how it computes with quantized numbers is the runtime's affair")


def _fits(qparam: QParam, value: Value) -> bool:
    return len(qparam.scale) == 1 or value.shape[qparam.axis :][:1] == (len(qparam.scale),)


def _has(value: Value, qparam: QParam) -> bool:
    """Whether the value claims nothing else. An axis that doesn't fit its shape is a leftover."""
    claimed = value.qparam
    if claimed is None or not value.is_quantized:
        return not value.is_stored
    if not _fits(claimed, value):
        claimed = claimed.replace(axis=qparam.axis)
    return claimed.grid == qparam.grid


def _per_channel(qparam: QParam, channels: Array) -> QParam:
    """The quantization of a tensor whose elements come from those channels."""
    require(channels.size, "it is empty")
    channels = np.atleast_1d(channels)
    for axis in range(channels.ndim):
        lanes = np.moveaxis(channels, axis, -1)
        lane = lanes[(0,) * (channels.ndim - 1)]
        if (lanes == lane).all():
            zero_points = np.broadcast_to(qparam.zero_point or 0, len(qparam.scale))
            return QParam(np.take(qparam.scale, lane), zero_points[lane], axis)
    raise Declined("the scales would vary along several axes")
