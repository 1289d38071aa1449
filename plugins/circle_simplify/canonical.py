"""One operator for another that does the same, in the form that more runtimes and rules take."""

from __future__ import annotations

from collections.abc import Sequence

from circle_core import Builder, DType, Node, Pass, Rewrite, Value, ops, require
from circle_core.patterns import Div, PadV2, SplitV, Sqrt, Sub, constant, op, scalar, var
from circle_inference.api import windows

from .clamps import result_range

x = var("x")


def narrowed(value: Value) -> Value:
    """A constant of integers as int32. Declines if they don't fit."""
    result = Value.constant(value.data, name=value.name)
    require(result.dtype is DType.INT32, f"{value.name!r} doesn't fit int32")
    return result


class Canonicalize(Rewrite):
    """pad(x, int64 paddings)  =  pad(x, int32 paddings)"""

    name = "canonicalize"
    quantized = True
    pattern = op(ops.Pad, ops.PadV2)(
        var(), constant("paddings").where(lambda value: value.dtype is DType.INT64)
    )

    def replace(self, build: Builder, root: Node, paddings: Value) -> Value:
        return build.like(root, paddings=narrowed(paddings))


class RemoveZeroPadValue(Rewrite):
    """pad_v2(x, paddings, 0)  =  pad(x, paddings)"""

    name = "remove_zero_pad_value"
    pattern = PadV2(x, var("paddings"), scalar(0))

    def replace(self, build: Builder, x: Value, paddings: Value) -> Value:
        return build.pad(x, paddings)


class SubstitutePadV2ToPad(Rewrite):
    """max_pool(pad_v2(x, paddings, v))  =  max_pool(pad(x, paddings)), if v <= 0 <= x

    This keeps a huge negative v out of the range that a quantizer must cover. Transposes may lie
    on either side of the padding.
    """

    name = "substitute_padv2_to_pad"
    default = False
    pattern = PadV2(x, constant("paddings"), scalar(name="v"))

    def replace(self, build: Builder, root: Node, x: Value, paddings: Value, v: Value) -> Value:
        source = x.producer
        while isinstance(source, ops.Transpose):
            source = source.input.producer
        require(v.data.item() <= 0 <= result_range(source)[0], "the padding might be the maximum")

        amounts, user = paddings.data.reshape(-1, 2), root.result.sole_user
        while isinstance(user, ops.Transpose):
            amounts, user = amounts[user.perm.data], user.result.sole_user
        require(
            isinstance(user, ops.MaxPool2D) and _every_window_sees_input(user, amounts.tolist()),
            "the padding itself might reach a result",
        )
        return build.pad(x, paddings)


def _every_window_sees_input(pool: ops.MaxPool2D, amounts: list[list[int]]) -> bool:
    batch, *plane, channels = amounts
    for window, length, (before, after) in zip(
        windows(pool), pool.input.shape[1:3], plane, strict=True
    ):
        if length is None:
            return False
        first = -window.borders(length)[0]
        last = first + ((window.steps(length) or 0) - 1) * window.stride
        if first + window.extent <= before or last >= length - after:
            return False
    return not any(batch + channels)


class SubstituteSplitVToSplit(Rewrite):
    """split_v(x, equal sizes)  =  split(x)"""

    name = "substitute_splitv_to_split"
    default = False
    quantized = True
    pattern = SplitV(x, constant(), constant("axis"))

    def replace(self, build: Builder, root: Node, x: Value, axis: Value) -> Sequence[Value]:
        sizes = {part.shape[axis.ints[0]] for part in root.results}
        require(len(sizes) == 1 and None not in sizes, "the parts differ in size")
        types = [part.type for part in root.results]
        return build.node(ops.Split, axis, x, num_splits=len(types), types=types).results


class ReplaceSubWithAdd(Rewrite):
    """x - c  =  x + (-c)"""

    name = "replace_sub_with_add"
    default = False
    pattern = Sub(x, constant("c"))

    def replace(self, build: Builder, x: Value, c: Value) -> Value:
        return build.add(x, c.derive(lambda data: -data))


class TransformSqrtDivToRsqrtMul(Rewrite):
    """x / sqrt(y)  =  x * rsqrt(y)"""

    name = "transform_sqrt_div_to_rsqrt_mul"
    default = False
    pattern = Div(x, Sqrt(var("y")).shared())

    def replace(self, build: Builder, x: Value, y: Value) -> Value:
        require(x.dtype is DType.FLOAT32 and not x.is_constant, "x is no computed float32")
        return build.mul(x, build.rsqrt(y))


PASSES: list[type[Pass]] = [
    Canonicalize,
    RemoveZeroPadValue,
    SubstitutePadV2ToPad,
    SubstituteSplitVToSplit,
    ReplaceSubWithAdd,
    TransformSqrtDivToRsqrtMul,
]
