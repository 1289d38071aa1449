"""The linear layers, as a table: where each keeps its weights, its bias and its channels."""

from __future__ import annotations

from circle_core import Array, Node, Value, ops, require

OUTPUT_AXIS: dict[type[Node], int] = {
    ops.Conv2D: 0,
    ops.DepthwiseConv2D: 3,
    ops.TransposeConv: 0,
    ops.FullyConnected: 0,
}
"""The axis of the filter along which the result's channels run."""

Layer = ops.Conv2D | ops.DepthwiseConv2D | ops.TransposeConv | ops.FullyConnected


def per_channel(constant: Value, layer: Layer) -> Array:
    """One element of `constant` for each of the layer's channels; declines if it has others."""
    channels = layer.filter.static_shape[OUTPUT_AXIS[type(layer)]]
    varies_by_channel = constant.shape[-1:] == (channels,) and constant.size == channels
    require(constant.size == 1 or varies_by_channel, "the constant varies along other axes")
    return constant.data.ravel().repeat(channels // constant.size)


def scaled_filter(layer: Layer, scale: Array) -> Value:
    later_axes = layer.filter.rank - 1 - OUTPUT_AXIS[type(layer)]
    factor = scale.reshape(-1, *[1] * later_axes)
    return layer.filter.derive(lambda filter: filter * factor)
