"""The nodes that TFLite Micro's kernels refuse, and those that they take and compute wrongly."""

from __future__ import annotations

from circle_core import DType, ops

_CASTABLE = {DType.FLOAT32, DType.INT8, DType.INT16, DType.INT32, DType.UINT32}
_QUANTIZABLE = {
    DType.FLOAT32: {DType.INT8, DType.INT16},
    DType.UINT8: {DType.INT8},
    DType.INT8: {DType.INT8, DType.UINT8, DType.INT16, DType.INT32},
    DType.INT16: {DType.INT8, DType.INT16, DType.INT32},
    DType.INT32: {DType.INT8, DType.INT16},
}


def int32_indices(node: ops.Gather | ops.GatherNd) -> str | None:
    return None if node.indices.dtype is DType.INT32 else f"{node.indices.dtype} indices"


def int32_axes(node: ops.Reduction) -> str | None:
    return None if node.axis.dtype is DType.INT32 else f"{node.axis.dtype} axes"


def castable(node: ops.Cast) -> str | None:
    source, result = node.input.dtype, node.result.dtype
    is_known = source in {*_CASTABLE, DType.BOOL} and result in _CASTABLE
    return None if is_known else f"no conversion from {source} to {result}"


def quantizable(node: ops.Quantize) -> str | None:
    source, result = node.input.dtype, node.result.dtype
    is_known = result in _QUANTIZABLE.get(source, ())
    return None if is_known else f"no conversion from {source} to {result}"


def int8_alpha(node: ops.PRelu) -> str | None:
    return None if node.y.dtype is DType.INT8 else f"an alpha of {node.y.dtype}"


def bounds_for_every_axis(node: ops.StridedSlice) -> str | None:
    return None if node.begin.size == node.input.rank else "fewer bounds than axes"


def plain_lstm(node: ops.UnidirectionalSequenceLSTM) -> str | None:
    extras = node.cell_to_forget_weights, node.projection_weights, node.forget_layer_norm
    if any(extras) or not node.input_to_input_weights:
        return "peepholes, a projection, layer norms or coupled gates"
    return None


def ignored_activation(node: ops.Activated) -> str | None:
    return None if node.activation is ops.Activation.NONE else "it ignores the activation"


def no_padding(node: ops.SpaceToBatchND) -> str | None:
    is_padded = not node.paddings.is_constant or node.paddings.data.any()
    return "it pads with whatever the arena held" if is_padded else None


def unset_scales(node: ops.Greater) -> str:
    return "it prepares its scales only for int8"
