"""What becomes of a constant's quantization when an operator moves its elements."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from circle_core import Array, Declined, Node, QParam, Value, ops, require


def moved_qparams(node: Node, move: Callable[[Array], list[Array]]) -> list[QParam]:
    """The quantization of each result. Raises `Declined` unless the node only moves integers.

    The driver declines in turn if a result claims another quantization.

    Args:
        move: Does to any array what the node does to its input.
    """
    sources = _sources(node)
    first = sources[0]
    qparam = first.qparam
    if qparam is None or qparam.details:
        raise Declined("its elements are encoded in another way than by scale and zero point")
    require(all(value.dtype is first.dtype for value in (*sources, *node.results)), "it converts")
    require(all(value.grid == first.grid for value in sources), "it requantizes")
    if len(qparam.scale) == 1:
        return [qparam] * len(node.results)
    shape = first.static_shape
    require(isinstance(node, ops.MovesData), "it joins constants with scales per channel")
    require(shape[qparam.axis :][:1] == (len(qparam.scale),), "its scales don't fit its shape")
    channels = np.broadcast_to(np.indices(shape, np.int32, sparse=True)[qparam.axis], shape)
    return [_per_channel(qparam, each) for each in move(channels)]


def _sources(node: Node) -> tuple[Value, ...]:
    """The operands of which the results' elements are copies."""
    if isinstance(node, ops.Join):
        return node.inputs
    if isinstance(node, ops.MovesData) and not isinstance(node, ops.PadsWithZeros):
        return (node.input,)
    raise Declined("how it computes with quantized numbers is the runtime's affair")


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
