"""Operators that do nothing. That type, shape and quantization stay is the driver's check."""

from __future__ import annotations

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import (
    Add,
    BroadcastTo,
    Cast,
    Div,
    Mul,
    Pattern,
    Pow,
    Reduction,
    Slice,
    Split,
    SplitV,
    StridedSlice,
    Sub,
    Tile,
    constant,
    op,
    var,
)
from circle_inference.api import sliced_axes

x = var("x")
static_x = x.where(lambda value: value.is_static)

_SMALLEST_NORMAL = 2.0**-126


def filled_with(number: int) -> Pattern:
    """A constant of just that number. Subnormal numbers count as 0, as many runtimes have it."""

    def fits(value: Value) -> bool:
        slack = _SMALLEST_NORMAL if value.dtype is DType.FLOAT32 else 0
        data = value.data
        if not data.size or data.dtype.kind not in "fiu":
            return False
        # The ends nearly always settle it, and spare reading the rest.
        if abs(data.item(0) - number) > slack or abs(data.item(-1) - number) > slack:
            return False
        return bool(((number - slack <= data) & (data <= number + slack)).all())

    return constant().where(fits)


def keeps_shape(node: ops.MovesData | ops.Reduction) -> bool:
    """A quick first test. The driver would find the same, but only after more work."""
    return node.result.shape == node.input.shape


def takes_everything(node: ops.Slice | ops.StridedSlice) -> bool:
    return keeps_shape(node) and all(axis.is_whole for axis in sliced_axes(node))


def samples_in_place(resize: ops.ResizeBilinear | ops.ResizeNearestNeighbor) -> bool:
    """With both flags, even a resize to the same size samples half a pixel further on."""
    return not (resize.align_corners and resize.half_pixel_centers)


class Bypass(Rewrite):
    def replace(self, build: Builder, x: Value) -> Value:
        return x


class RemoveUnnecessaryAdd(Bypass):
    """x + 0  =  x - 0  =  x"""

    name = "remove_unnecessary_add"
    pattern = Add(x, filled_with(0)) | Sub(x, filled_with(0))


class RemoveUnnecessaryMul(Bypass):
    """x * 1  =  x"""

    name = "remove_unnecessary_mul"
    pattern = Mul(x, filled_with(1))


class RemoveUnnecessaryDiv(Bypass):
    """x / 1  =  x"""

    name = "remove_unnecessary_div"
    pattern = Div(x, filled_with(1))


class RemoveUnnecessaryCast(Bypass):
    """cast(x, the type of x)  =  x"""

    name = "remove_unnecessary_cast"
    quantized = True
    pattern = Cast(x)


class RemoveUnnecessarySlice(Bypass):
    """slice(x, all of every axis)  =  x"""

    name = "remove_unnecessary_slice"
    quantized = True
    pattern = Slice(x, constant(), constant()).where(takes_everything)


class RemoveUnnecessaryStridedSlice(Bypass):
    """strided_slice(x, all of every axis)  =  x"""

    name = "remove_unnecessary_strided_slice"
    quantized = True
    pattern = StridedSlice(x, constant(), constant(), constant()).where(takes_everything)


class RemoveUnnecessarySplit(Bypass):
    """split(x, into one part)  =  x"""

    name = "remove_unnecessary_split"
    quantized = True
    pattern = Split(var(), x, num_splits=1) | SplitV(x, num_splits=1)


class RemoveUnnecessaryCopy(Bypass):
    """A pad, tile, broadcast, resize or concatenation that adds nothing to x  =  x"""

    name = "remove_unnecessary_copy"
    quantized = True
    pattern = (
        op(ops.Pad, ops.PadV2, ops.MirrorPad)(x, filled_with(0))
        | Tile(x, filled_with(1))
        | BroadcastTo(static_x, constant())
        | op(ops.ResizeNearestNeighbor)(static_x, constant()).where(samples_in_place)
        | op(ops.Concatenation)(x).where(lambda node: len(node.inputs) == 1)
    )


class RemoveUnnecessaryArithmetic(Bypass):
    """x ** 1, and a sum, reduction, pool or interpolation of single elements of x  =  x"""

    name = "remove_unnecessary_arithmetic"
    pattern = (
        Pow(x, filled_with(1))
        | op(ops.AddN)(x).where(lambda node: len(node.inputs) == 1)
        | Reduction(x, constant()).where(
            lambda node: (
                keeps_shape(node) and all(node.input.shape[axis] == 1 for axis in node.axes)
            )
        )
        | op(ops.MaxPool2D, ops.AveragePool2D)(x, filter_h=1, filter_w=1, stride_h=1, stride_w=1)
        | op(ops.ResizeBilinear)(static_x, constant()).where(samples_in_place)
    )


class RemoveUnnecessarySelect(Rewrite):
    """select(all true, x, y)  =  x, and select(all false, x, y)  =  y"""

    name = "remove_unnecessary_select"
    pattern = op(ops.Select, ops.SelectV2)(constant("condition"), x, var("y"))

    def replace(self, build: Builder, root: Node, condition: Value, x: Value, y: Value) -> Value:
        require(condition.data.all() or not condition.data.any(), "the condition varies")
        chosen = x if condition.data.all() else y
        if chosen.is_static and chosen.shape == root.result.shape:
            return chosen
        return build.broadcast_to(chosen, build.constant(root.result.static_shape, DType.INT32))


PASSES: list[type[Pass]] = [
    RemoveUnnecessaryAdd,
    RemoveUnnecessaryMul,
    RemoveUnnecessaryDiv,
    RemoveUnnecessaryCast,
    RemoveUnnecessarySlice,
    RemoveUnnecessaryStridedSlice,
    RemoveUnnecessarySplit,
    RemoveUnnecessaryCopy,
    RemoveUnnecessaryArithmetic,
    RemoveUnnecessarySelect,
]
