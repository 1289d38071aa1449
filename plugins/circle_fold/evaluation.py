"""Turns a node and its constant operands into constants, with the interpreter's kernels."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from circle_core import Array, Context, Declined, DType, Node, QParam, Value, ops, require
from circle_interpreter.api import Interpreter

_LARGE_BYTES = 1 << 16
_NEVER_FAILING = (ops.View, ops.Transpose, ops.Dequantize, ops.Add, ops.Sub, ops.Mul, ops.Neg)
"""No data can make these fail, so a large result may wait until it is written."""


def evaluate(context: Context, node: Node, operands: Sequence[Value | None]) -> list[Value]:
    """The results of `node` for `operands`. Raises `Declined` unless they are a runtime's too."""
    interpreter = context.state(Interpreter)
    require(interpreter.can_run(node), "there is no kernel for it")
    if isinstance(node, ops.Cast):
        require(_is_defined(node), "what such a number is cast to depends on the machine")
    twin = _detached(node, operands)
    qparams: Sequence[QParam | None] = [None] * len(node.results)
    if any(value.is_quantized for value in node.values) and not isinstance(node, ops.Dequantize):
        qparams = _moved_qparams(interpreter, node)
        for value in twin.values:
            value.qparam = None
    constants = _constants(interpreter, twin)
    for constant, qparam in zip(constants, qparams, strict=True):
        constant.qparam = qparam
    return constants


def _detached(node: Node, operands: Sequence[Value | None]) -> Node:
    """A twin that later passes cannot change."""
    results = [result.copy() for result in node.results]
    return type(node)([value and value.copy() for value in operands], results, **node.options)


def _constants(interpreter: Interpreter, node: Node) -> list[Value]:
    largest = max(filter(None, node.operands), key=lambda value: value.stored_bytes)

    def compute(elements: Array) -> list[Array]:
        arrays = [elements if value is largest else value and value.data for value in node.operands]
        return interpreter.evaluate(node, arrays)

    if isinstance(node, _NEVER_FAILING) and largest.stored_bytes >= _LARGE_BYTES:
        dtype, shape = node.result.dtype, node.result.static_shape
        return [largest.derive(lambda elements: compute(elements)[0], dtype=dtype, shape=shape)]
    arrays = largest.scan(compute)
    return [
        Value.constant(array, result.dtype)
        for array, result in zip(arrays, node.results, strict=True)
    ]


def _is_defined(cast: ops.Cast) -> bool:
    """False if a float doesn't fit the integer type."""
    if not (cast.input.dtype.is_float and cast.result.dtype.is_integer):
        return True
    low, high = cast.result.dtype.limits
    whole = np.trunc(cast.input.data.astype(np.float64))
    return bool(((whole >= low) & (whole < high + 1)).all())


def _moved_qparams(interpreter: Interpreter, node: Node) -> list[QParam]:
    """The results' quantization, for an operator that only moves integers about."""
    if isinstance(node, ops.Concatenation | ops.Pack):
        sources = node.inputs
    elif isinstance(node, ops.MovesData) and not isinstance(node, ops.Pad | ops.SpaceToBatchND):
        sources = (node.input,)
    else:
        raise Declined("its rounding of quantized numbers is the runtime's own")
    qparam = sources[0].qparam
    if (
        qparam is None
        or qparam.details
        or len({value.dtype for value in (*sources, *node.results)}) > 1
    ):
        raise Declined("it converts its elements")
    if len(qparam.scale) > 1:
        require(len(sources) == 1, "it joins scales per channel")
        moved = [
            _per_channel(qparam, channels) for channels in _channels(interpreter, node, sources[0])
        ]
    else:
        moved = [qparam] * len(node.results)
    is_kept = all(_has(source, qparam) for source in sources) and all(
        map(_has, node.results, moved)
    )
    require(is_kept, "it changes the quantization")
    return moved


def _has(value: Value, qparam: QParam) -> bool:
    """Whether the value claims nothing else. An axis that doesn't fit its shape is a leftover."""
    claimed = value.qparam
    if claimed is None or not value.is_quantized:
        return not value.is_stored
    if len(claimed.scale) > 1 and value.shape[claimed.axis :][:1] != (len(claimed.scale),):
        claimed = claimed.replace(axis=qparam.axis)
    return claimed.grid == qparam.grid


def _channels(interpreter: Interpreter, node: Node, source: Value) -> list[Array]:
    """For each element of each result, the channel of `source` that it comes from."""
    assert source.qparam is not None
    numbers = np.indices(source.static_shape, np.int32, sparse=True)[source.qparam.axis]
    channels = np.broadcast_to(numbers, source.static_shape)
    twin = _detached(node, node.operands)
    for value in twin.values:
        value.qparam = None
    for result in twin.results:
        result.dtype = DType.INT32
    return interpreter.evaluate(
        twin, [channels if value is source else value and value.data for value in node.operands]
    )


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
