"""Quantized operators, as float ones between a Dequantize and a Quantize. A pass then joins them.

The result of QuantizeLinear carries its parameters, which any other operator must not see: to
ONNX it is just integers.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from circle_core import Builder, DType, QParam, Rounding, Value, ops, require
from circle_importing.api import (
    Converter,
    casts,
    elementwise,
    files,
    layouts,
    products,
    shapes,
    sizes,
)

from ..tensors import numpy_type
from .layers import gemm
from .windows import conv

_QUANTIZED_TYPES = DType.INT4, DType.INT8, DType.UINT8, DType.INT16
_ONLY_MOVE = {
    "DepthToSpace", "Flatten", "Gather", "GlobalMaxPool", "Identity", "MaxPool", "Reshape", "Slice",
    "SpaceToDepth", "Squeeze", "Transpose", "Unsqueeze",
}  # fmt: skip
"""The operators that only move elements, and so keep their input's parameters."""
_EXACT_IN_FLOAT = 2**24
"""float32 has every integer below it."""


def taking_quantized(kind: str, converter: Callable[..., Any]) -> Converter:
    """The same converter, which is never given a quantized tensor unless it is one of these."""

    @functools.wraps(converter)
    def convert(build: Builder, /, *inputs: Value | None, **attributes: Any) -> Any:
        if kind in _ONLY_MOVE and (x := inputs[0]) and x.is_quantized:
            moved = converter(build, build.dequantize(x), *inputs[1:], **attributes)
            return build.quantize(moved, dtype=x.dtype, qparam=x.qparam)
        plain = (x and _plain(build, x) for x in inputs)
        return converter(build, *plain, **attributes)

    return converter if kind in CONVERTERS else convert


def _plain(build: Builder, x: Value) -> Value:
    """The same integers, in a tensor without parameters."""
    return casts.cast(build, _levels(build, x), x.dtype) if x.is_quantized else x


def _levels(build: Builder, x: Value) -> Value:
    """The integers themselves, as floats."""
    if not (x.qparam and x.is_quantized):
        return casts.cast(build, x, DType.FLOAT32)
    (scale,), (zero_point,) = x.qparam.scale, x.qparam.zero_point
    return build.add(build.round(build.div(build.dequantize(x), scale)), zero_point)


def _qparam(
    x: Value, dtype: DType, scale: Value, zero_point: Value | None, axis: int
) -> QParam | None:
    """None if no tensor of TFLite can carry these parameters."""
    if not (dtype in _QUANTIZED_TYPES and scale.is_constant and (zero_point or scale).is_constant):
        return None
    zeros = zero_point.data if zero_point else np.zeros(scale.size)
    require(np.all(np.isfinite(scale.data)), "its scale is not finite")
    if not (scale.data > 0).all() or (dtype is DType.INT16 and zeros.any()):
        return None
    if scale.size == zeros.size == 1:
        return QParam(scale.data, zeros)
    if not (x.is_constant and scale.rank == 1):
        return None
    axis = ops.normalized_axis(axis, x.rank)
    require(x.shape[axis] == scale.size, f"it has {scale.size} scales for axis {axis} of {x.type}")
    return QParam(scale.data, np.broadcast_to(zeros, scale.size), axis)


def _in_bytes(dtype: DType) -> DType:
    return DType.INT8 if dtype.bits < 8 else dtype


def _broadcastable(
    build: Builder, numbers: Value | None, x: Value, axis: int, block_size: int
) -> Value:
    """Scales or zero points as floats that broadcast against `x`."""
    numbers = casts.cast(build, numbers or build.constant(0), DType.FLOAT32)
    if numbers.is_static and numbers.size == 1:
        return shapes.scalar(build, numbers)
    if numbers.rank > 1 and not block_size:  # those of a batch of matrices have their axes already
        return numbers
    axis = ops.normalized_axis(axis, x.rank)
    if not block_size:
        return layouts.unsqueezed(build, numbers, range(1, x.rank - axis))
    blocks = build.floor_div(shapes.iota(build, sizes.length(build, x, axis)), block_size)
    return build.gather(numbers, blocks, axis=axis)


def quantize(
    build: Builder,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    stated = files.element_type(numpy_type(output_dtype)) if output_dtype else DType.UINT8
    x, dtype = casts.cast(build, x, DType.FLOAT32), zero_point.dtype if zero_point else stated
    require(dtype.is_integer, "LiteRT cannot round to floats of 8 bits or fewer")
    qparam = None if block_size else _qparam(x, dtype, scale, zero_point, axis)
    if qparam and x.is_constant:
        return x.derive(
            functools.partial(qparam.quantize, dtype=dtype, rounding=Rounding.HALF_EVEN),
            dtype=dtype,
        )
    if qparam and dtype.bits >= 8:
        return build.quantize(x, dtype=dtype, qparam=qparam)
    steps = build.round(build.div(x, _broadcastable(build, scale, x, axis, block_size)))
    levels = build.add(steps, _broadcastable(build, zero_point, x, axis, block_size))
    return casts.cast(build, elementwise.clipped(build, levels, *dtype.limits), _in_bytes(dtype))


def dequantize(
    build: Builder,
    x: Value,
    scale: Value,
    zero_point: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    qparam = None if block_size else _qparam(x, x.dtype, scale, zero_point, axis)
    if qparam and x.is_constant:
        return build.dequantize(x.derive(np.asarray, qparam=qparam))
    if qparam and casts.is_model_input(build, x) and not (x.qparam or x.users):
        x.qparam = qparam
    if qparam and x.grid == qparam.grid:
        return build.dequantize(x)
    if x.is_constant and x.dtype.bits < 8:
        x = x.derive(np.asarray, dtype=_in_bytes(x.dtype))
    levels = build.sub(_levels(build, x), _broadcastable(build, zero_point, x, axis, block_size))
    return build.mul(levels, _broadcastable(build, scale, x, axis, block_size))


def dynamic_quantize(build: Builder, x: Value) -> list[Value]:
    axes = list(range(x.rank))
    low, high = (
        build.minimum(build.reduce_min(x, axes), 0),
        build.maximum(build.reduce_max(x, axes), 0),
    )
    scale = build.div(build.sub(high, low), 255)
    scale = build.select_v2(build.equal(scale, 0), 1.0, scale)
    zero = elementwise.clipped(build, build.round(build.div(build.neg(low), scale)), 0, 255)
    zero_point = casts.cast(build, zero, DType.UINT8)
    return [quantize(build, x, scale, zero_point), scale, zero_point]


def qlinear(converter: Callable[..., Value], *axes: int) -> Converter:
    """Of an operator whose inputs and result each come with a scale and a zero point.

    Args:
        axes: For each input, the one along which those may vary.
    """

    def convert(build: Builder, /, *given: Value, **attributes: Any) -> Value:
        scale, *optional = given[3 * len(axes) :]
        zero_point, bias = [*optional, None, None][:2]
        zero_point = zero_point or build.constant(0, given[0].dtype)
        inputs = [
            dequantize(build, *given[3 * n : 3 * n + 3], axis=axis) for n, axis in enumerate(axes)
        ]
        if bias:
            inputs.append(dequantize(build, bias, build.mul(given[1], given[4]), axis=0))
        return quantize(build, converter(build, *inputs, **attributes), scale, zero_point)

    return convert


def on_integers(product: Callable[..., Value], output_axis: int) -> Converter:
    """Of a product of bytes. Floats compute it, in two halves if a sum could outgrow them."""

    def convert(
        build: Builder,
        x: Value,
        w: Value,
        x_zero: Value | None = None,
        w_zero: Value | None = None,
        **attributes: Any,
    ) -> Value:
        one = build.constant(np.ones(w_zero.shape if w_zero else ()))
        weights = dequantize(build, w, one, w_zero, axis=output_axis)
        levels = build.sub(_levels(build, x), _broadcastable(build, x_zero, x, -2, 0))

        def times_weights(factor: Value) -> Value:
            return casts.int32(build, product(build, factor, weights, **attributes))

        row_sum = _greatest_row_sum(w, w_zero, output_axis)
        if 255 * row_sum < _EXACT_IN_FLOAT:
            return times_weights(levels)
        require(16 * row_sum < _EXACT_IN_FLOAT, "its sums may be too large for float32")
        high = build.floor(build.mul(levels, 1 / 16))
        low = build.sub(levels, build.mul(high, 16))
        return build.add(build.mul(times_weights(high), 16), times_weights(low))

    return convert


def _greatest_row_sum(w: Value, zero_point: Value | None, output_axis: int) -> int:
    """A bound on the sum of the magnitudes of the weights that make one result."""
    if not (w.is_constant and (zero_point or w).is_constant):
        return 255 * (w.size // w.static_shape[0] if output_axis == 0 else w.static_shape[-2:][0])
    zeros = zero_point.data if zero_point else np.zeros(1, np.int16)
    if output_axis == 0:  # a filter
        centred = w.data.reshape(w.static_shape[0], -1).T.astype(np.int16) - zeros
    else:
        centred = w.data.astype(np.int16) - zeros
    return int(np.abs(centred).sum(max(0, centred.ndim - 2)).max(initial=0))


def qgemm(
    build: Builder, a: Value, a_scale: Value, a_zero: Value, b: Value, b_scale: Value, b_zero: Value,
    c: Value | None = None, scale: Value | None = None, zero_point: Value | None = None,
    *, alpha: float = 1.0, transA: int = 0, transB: int = 0,
) -> Value:  # fmt: skip
    require(bool(scale) == bool(zero_point), "its result has only one of a scale and a zero point")
    x, weights = (
        dequantize(build, a, a_scale, a_zero),
        dequantize(build, b, b_scale, b_zero, axis=0 if transB else 1),
    )
    bias = c and dequantize(build, c, build.mul(a_scale, b_scale), axis=-1)
    result = gemm(build, x, weights, bias, alpha=alpha, beta=alpha, transA=transA, transB=transB)
    return quantize(build, result, scale, zero_point) if scale else result


def _average_image(build: Builder, x: Value, *, channels_last: int = 0) -> Value:
    require(not channels_last, "its channels are last")
    return build.mean(x, list(range(2, x.rank)), keep_dims=True)


CONVERTERS: dict[str, Converter] = {
    "ConvInteger": on_integers(conv, 0),
    "DequantizeLinear": dequantize,
    "DynamicQuantizeLinear": dynamic_quantize,
    "MatMulInteger": on_integers(products.matmul, -1),
    "QLinearConv": qlinear(conv, 1, 0),
    "QLinearMatMul": qlinear(products.matmul, -2, -1),
    "QuantizeLinear": quantize,
    "com.microsoft.DequantizeLinear": dequantize,
    "com.microsoft.QGemm": qgemm,
    "com.microsoft.QLinearAdd": qlinear(elementwise.binary(ops.Add), 0, 0),
    "com.microsoft.QLinearGlobalAveragePool": qlinear(_average_image, 0),
    "com.microsoft.QLinearMul": qlinear(elementwise.binary(ops.Mul), 0, 0),
    "com.microsoft.QLinearSigmoid": qlinear(elementwise.unary(ops.Logistic), 0),
    "com.microsoft.QuantizeLinear": quantize,
}
