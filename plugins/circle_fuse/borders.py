"""Explicit padding and cropping, absorbed by the sliding window next to them."""

from __future__ import annotations

import numpy as np

from circle_core import Builder, Declined, Dim, Pass, Rewrite, Value, ops, require
from circle_core.ops import Activation, Padding
from circle_core.patterns import ANY, MaxPool2D, Slice, TransposeConv, constant, maybe, op, var
from circle_inference.api import Window, slice_ranges, windows

from .layers import float_constant
from .limits import Limits

padded = op(ops.Pad, ops.PadV2)(var(), constant(), maybe(constant("fill"))).named("pad").shared()


class FusePadWithWindow(Rewrite):
    """conv(pad(x), VALID)  =  conv(x, SAME), and likewise max_pool, if each window stays in place"""

    name = "fuse_pad_with_window"
    quantized = True
    pattern = op(ops.Conv2D, ops.DepthwiseConv2D)(padded, padding=Padding.VALID) | MaxPool2D(
        padded, padding=Padding.VALID
    )

    def replace(
        self,
        build: Builder,
        root: ops.Conv2D | ops.DepthwiseConv2D | ops.MaxPool2D,
        pad: ops.Pad | ops.PadV2,
        fill: Value | None,
    ) -> Value:
        x = pad.input
        require(x.grid == pad.result.grid, "the Pad requantizes")
        require(fill is None or not x.is_quantized, "the padding is quantized")
        border = 0 if fill is None else fill.data.item()
        if isinstance(root, ops.MaxPool2D):
            require(border <= _least(x), "the padding could be a window's maximum")
        else:
            require(border == 0, "the padding is not zero")
        batch, *spatial, channels = pad.paddings.data.tolist()
        require(batch == channels == [0, 0], "it pads the batch or the channels")
        for window, length, borders in zip(windows(root), x.shape[1:3], spatial, strict=True):
            require(_is_same_padding(window, length, *borders), "SAME would pad differently")
        return build.like(root, input=x, padding=Padding.SAME)


def _is_same_padding(valid: Window, length: Dim, before: int, after: int) -> bool:
    if length is None:  # only a stride of 1 pads every length alike
        return valid.stride == 1 and _is_same_padding(valid, valid.extent, before, after)
    same = valid._replace(padding=Padding.SAME)
    starts_alike = same.borders(length)[0] == before
    return starts_alike and same.steps(length) == valid.steps(before + length + after)


def _least(x: Value) -> float:
    """A number that no finite element of `x` is below."""
    producer = x.producer
    is_rectified = isinstance(producer, ops.Relu | ops.Relu6) or (
        isinstance(producer, ops.AbsorbsActivation)
        and producer.activation in (Activation.RELU, Activation.RELU6)
    )
    if is_rectified:
        return 0
    return float(np.finfo(x.dtype.numpy).min) if x.dtype.is_float else -np.inf


class FuseSliceWithTConv(Rewrite):
    """slice(transpose_conv(x, W, b))  =  a transpose_conv with a smaller result and fewer channels"""

    name = "fuse_slice_with_tconv"
    pattern = Slice(TransposeConv(constant(), activation=ANY).named("layer"))

    def replace(self, build: Builder, root: ops.Slice, layer: ops.TransposeConv) -> Value:
        batch, *_, channels = slice_ranges(root)
        require(batch.is_whole, "it slices the batch")
        shape, kept = root.result.static_shape, channels.pick
        constants = {}
        if not channels.is_whole:
            Limits.of(self).check_change(layer.filter)
            for name in ("filter", "bias") if layer.bias else ("filter",):
                old = float_constant(getattr(layer, name))
                cut_shape = (shape[3], *old.static_shape[1:])
                constants[name] = old.derive(lambda array: array[kept], shape=cut_shape)
        padding = _cropping_padding(layer, root.begin.ints, shape)
        return build.like(layer, output_shape=shape, padding=padding, **constants)


def _cropping_padding(
    layer: ops.TransposeConv, begin: tuple[int, ...], shape: tuple[int, ...]
) -> Padding:
    """The padding with which a result of `shape` starts at `begin` of the layer's present one."""
    inputs, results = layer.input.static_shape, layer.result.static_shape

    def fits(axis: int, old: Window, padding: Padding) -> bool:
        new = old._replace(padding=padding)
        start = old.borders(results[axis])[0] + begin[axis]
        return new.steps(shape[axis]) == inputs[axis] and new.borders(shape[axis])[0] == start

    for padding in (Padding.VALID, Padding.SAME):
        if all(fits(axis, window, padding) for axis, window in enumerate(windows(layer), 1)):
            return padding
    raise Declined("no padding crops like the Slice")


PASSES: list[type[Pass]] = [FusePadWithWindow, FuseSliceWithTConv]
