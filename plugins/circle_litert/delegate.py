"""What XNNPACK takes from LiteRT's built-in kernels, from `delegates/xnnpack/xnnpack_delegate.cc`."""

from __future__ import annotations

from typing import Any

from circle_core import DType, Kernel, Node, Precision, Target, ops
from circle_core.kernels import ANY, BYTES, CLAMPED, FLOAT, HALF, INT8, WEIGHTS4, WEIGHTS8, has_bias

from .kernels import XNNPACK_RANK
from .scales import scale_of

_FLOATS = FLOAT | HALF
_MOST_JOINED, _MOST_PARTS = 5, 4


def _ratio_within(ratio: float, least: float, greatest: float) -> str | None:
    """A stand-in's NaN passes."""
    return "scales that are too far apart" if ratio < least or ratio >= greatest else None


def summable_scales(node: ops.Add | ops.Sub) -> str | None:
    x, y = (scale_of(value) / scale_of(node.result) for value in (node.x, node.y))
    return _ratio_within(x, 2**-10, 2**8) or _ratio_within(y, 2**-10, 2**8)


def multipliable_scales(node: ops.Mul) -> str | None:
    return _ratio_within(scale_of(node.x) * scale_of(node.y) / scale_of(node.result), 2**-16, 2**8)


def convertible_scales(node: ops.Unary) -> str | None:
    return _ratio_within(scale_of(node.input) / scale_of(node.result), 2**-8, 2**7)


def usual_slope(node: ops.LeakyRelu) -> str | None:
    slope = abs(node.alpha) * scale_of(node.input) / scale_of(node.result)
    return _ratio_within(slope, 2**-8, 2**7) if node.alpha else "a slope of zero"


def one_integer_type(node: ops.Quantize) -> str | None:
    source, result = node.input.dtype, node.result.dtype
    is_known = result.bits == 8 and (source.is_float or source is result)
    return None if is_known else f"a conversion from {source} to {result}"


def expanded_ahead(node: ops.Dequantize) -> str | None:
    """It expands stored weights once, as it loads the model."""
    if node.input.is_stored:
        is_known = node.input.dtype in (DType.FLOAT16, DType.INT8)
        return None if is_known else f"{node.input.dtype} weights"
    return None if Precision.of(node) in BYTES else f"a conversion from {node.input.dtype}"


def stored_weights(node: ops.Linear | ops.PRelu) -> str | None:
    for value in filter(
        None, [node.y] if isinstance(node, ops.PRelu) else [node.filter, node.bias]
    ):
        while isinstance(value.producer, ops.Dequantize | ops.Densify):
            value = value.producer.input
        if not value.is_stored:
            return "computed weights"
    return None


def even_depth(node: ops.FullyConnected) -> str | None:
    is_odd = node.filter.dtype is DType.INT4 and (node.filter.shape[-1] or 0) % 2
    return "int4 rows of an odd length" if is_odd else None


def overlapping_windows(node: ops.Pool2D) -> str | None:
    has_gaps = node.stride_h > node.filter_h or node.stride_w > node.filter_w
    return "a stride beyond the window" if has_gaps else None


def several_operands(node: ops.Concatenation) -> str | None:
    return None if len(node.inputs) > 1 else "a single operand"


def explicit_sizes(node: ops.Slice) -> str | None:
    return "a size of -1" if min(node.size.ints, default=1) <= 0 else None


def unit_strides(node: ops.StridedSlice) -> str | None:
    is_plain = node.strides.ints == (1,) * node.input.rank
    return None if is_plain else "strides other than 1, or fewer than the rank"


def some_known_length(node: ops.Reshape) -> str | None:
    lengths = node.shape.ints if node.shape else node.new_shape
    return "the shape [-1]" if lengths == (-1,) else None


def int32_paddings(node: ops.Pad) -> str | None:
    return None if node.paddings.dtype is DType.INT32 else f"{node.paddings.dtype} paddings"


def _kernel(precisions: Precision, **keywords: Any) -> Kernel:
    return Kernel(precisions, max_rank=XNNPACK_RANK, **keywords)


_CONVOLUTION = has_bias, stored_weights
_NO_MASKS = {name: {0} for name in ("ellipsis_mask", "new_axis_mask", "shrink_axis_mask")}

# fmt: off
_ROWS: list[tuple[Kernel | None, list[type[Node]]]] = [
    (None, [Node]),
    (_kernel(_FLOATS), [
        ops.Abs, ops.Ceil, ops.Cos, ops.Exp, ops.Floor, ops.Gelu, ops.HardSwish, ops.Log, ops.Neg,
        ops.Relu, ops.Relu6, ops.ReluN1To1, ops.Round, ops.Rsqrt, ops.Sin, ops.Sqrt, ops.Square,
        ops.Maximum, ops.Minimum, ops.SquaredDifference,
    ]),
    (_kernel(_FLOATS | INT8), [ops.Elu]),
    (_kernel(_FLOATS | BYTES), [ops.Logistic, ops.Tanh, ops.DepthToSpace]),
    (_kernel(_FLOATS | BYTES, limits=[usual_slope, convertible_scales]), [ops.LeakyRelu]),
    (_kernel(_FLOATS, limits=[stored_weights]), [ops.PRelu]),
    (_kernel(_FLOATS, options={"beta": {1}}), [ops.Softmax]),
    (_kernel(_FLOATS | BYTES, limits=[one_integer_type, convertible_scales]), [ops.Quantize]),
    (_kernel(ANY, limits=[expanded_ahead]), [ops.Dequantize]),
    (_kernel(ANY), [ops.Densify]),

    (_kernel(_FLOATS | BYTES, options=CLAMPED, limits=[summable_scales]), [ops.Add, ops.Sub]),
    (_kernel(_FLOATS | BYTES, options=CLAMPED, limits=[multipliable_scales]), [ops.Mul]),
    (_kernel(_FLOATS, options=CLAMPED), [ops.Div]),
    (_kernel(_FLOATS | BYTES, constant=["axis"]), [ops.Mean, ops.Sum, ops.ReduceMax, ops.ReduceMin]),

    (_kernel(_FLOATS | BYTES | WEIGHTS8, options=CLAMPED, limits=_CONVOLUTION), [ops.Conv2D]),
    (_kernel(_FLOATS | BYTES, options=CLAMPED, limits=_CONVOLUTION), [ops.DepthwiseConv2D]),
    (_kernel(FLOAT | BYTES | WEIGHTS8, constant=["output_shape"], options=CLAMPED,
             limits=[stored_weights]), [ops.TransposeConv]),
    (_kernel(_FLOATS | BYTES | WEIGHTS8 | WEIGHTS4, options=CLAMPED,
             limits=[stored_weights, even_depth]), [ops.FullyConnected]),
    # In int8 it needs a second operand whose zero point is 0, which an activation's seldom is.
    (_kernel(_FLOATS), [ops.BatchMatMul]),
    (_kernel(_FLOATS, options=CLAMPED, limits=[overlapping_windows]), [ops.AveragePool2D]),
    (_kernel(FLOAT | BYTES, options=CLAMPED, limits=[overlapping_windows]), [ops.MaxPool2D]),
    (_kernel(FLOAT | BYTES, constant=["size"]), [ops.ResizeBilinear]),

    (_kernel(_FLOATS | BYTES, constant=["shape"], limits=[some_known_length]), [ops.Reshape]),
    (_kernel(_FLOATS | BYTES, constant=["perm"]), [ops.Transpose]),
    (_kernel(_FLOATS | BYTES, constant=["paddings"], limits=[int32_paddings]), [ops.Pad]),
    (_kernel(_FLOATS | BYTES, constant=["begin", "size"], limits=[explicit_sizes]), [ops.Slice]),
    (_kernel(_FLOATS | BYTES, constant=["begin", "end", "strides"], options=_NO_MASKS,
             limits=[unit_strides]), [ops.StridedSlice]),
    (_kernel(_FLOATS | BYTES, constant=["axis"], options={"num_splits": range(2, _MOST_PARTS + 1)}),
     [ops.Split]),
    (_kernel(_FLOATS | BYTES, max_operands=_MOST_JOINED, limits=[several_operands]),
     [ops.Concatenation]),
    (_kernel(FLOAT | BYTES), [ops.SpaceToDepth]),
    (_kernel(ANY), [ops.VarHandle]),
    (_kernel(_FLOATS | BYTES | Precision.OTHER), [ops.ReadVariable, ops.AssignVariable]),
]
# fmt: on

DELEGATE = Target("XNNPACK", kernels=Kernel.table(_ROWS))
