"""Convolutions and pools, in the forms that particular runtimes need."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Builder, DType, Pass, QParam, Value, ops, require
from circle_core.ops import Padding
from circle_core.patterns import Conv2D, TransposeConv, absent, maybe, op, var, weights
from circle_inference.api import windows

from .lowering import Lowering, floats
from .moving import depth_to_space
from .shaping import padded, sliced, strided

Sliding = ops.Conv2D | ops.DepthwiseConv2D | ops.Pool2D
sliding = op(ops.Conv2D, ops.DepthwiseConv2D, ops.Pool2D)


class AddMissingBias(Lowering):
    """conv(x, W)  =  conv(x, W, zeros)"""

    name = "add_missing_bias"
    quantized = True
    pattern = op(ops.Conv2D, ops.DepthwiseConv2D)(var(), var(), absent())

    def replace(self, build: Builder, root: ops.Linear) -> Value:
        x, w = root.input, root.filter
        dtype, qparam = x.dtype, None
        if x.is_quantized and x.qparam and w.qparam:
            # The option's default stands for "not said".
            dtype = root.options.get("quantized_bias_type", DType.FLOAT32)
            if dtype is DType.FLOAT32:
                dtype = DType.INT64 if x.dtype is DType.INT16 else DType.INT32
            scales = np.multiply(x.qparam.scale, w.qparam.scale)
            qparam = QParam(scales, np.zeros_like(scales))
        zeros = build.constant(np.zeros(w.static_shape[root.output_axis]), dtype, qparam=qparam)
        return build.like(root, bias=zeros)


def _with_borders(build: Builder, node: Sliding) -> Value:
    """The input with the zeros that the node's padding stands for."""
    lengths = node.input.static_shape[1:3]
    borders = [each.borders(length) for each, length in zip(windows(node), lengths, strict=True)]
    require(isinstance(node, ops.Linear) or not np.any(borders), "a pool ignores its borders")
    return padded(build, node.input, borders)


class SeparatePadding(Lowering):
    """conv(x, padding=SAME)  =  conv(pad(x), padding=VALID)"""

    name = "separate_padding"
    quantized = True
    pattern = sliding(padding=Padding.SAME)

    def replace(self, build: Builder, root: Sliding) -> Value:
        return build.like(root, input=_with_borders(build, root), padding=Padding.VALID)


class SeparateStrides(Lowering):
    """depthwise_conv(x, strides)  =  strided_slice(depthwise_conv(pad(x))), and likewise others"""

    name = "separate_strides"
    quantized = True
    pattern = sliding().where(lambda node: (node.stride_h, node.stride_w) != (1, 1))

    def replace(self, build: Builder, root: Sliding) -> Value:
        x = _with_borders(build, root)
        dense = build.like(root, input=x, padding=Padding.VALID, stride_h=1, stride_w=1)
        steps = zip(dense.static_shape, (1, root.stride_h, root.stride_w, 1), strict=True)
        return strided(build, dense, [range(0, length, step) for length, step in steps])


class SplitGroupedConv(Lowering):
    """conv(x, W), in groups  =  a depthwise_conv, or a concatenation of one conv for each group"""

    name = "split_grouped_conv"
    pattern = Conv2D(floats, weights("w"), maybe(weights("bias")))

    def replace(self, build: Builder, root: ops.Conv2D, w: Value, bias: Value | None) -> Value:
        x, width = root.input, w.static_shape[3]
        groups = (x.shape[3] or 0) // width
        require(groups > 1, "it has one group")
        biases = bias.data if bias else np.zeros(w.static_shape[0], np.float32)
        if width == 1:
            shared = root.options.keys() & ops.DepthwiseConv2D.declared_options.keys()
            options = {name: root.options[name] for name in shared - {"activation"}}
            return build.depthwise_conv2d(x, w.data.transpose(3, 1, 2, 0), biases, **options)
        inputs = build.node(ops.Split, 3, x, num_splits=groups).results
        operands = zip(inputs, np.split(w.data, groups), np.split(biases, groups), strict=True)
        return self.joined(build, [build.like(root, *group) for group in operands], 3)


class TransposeConvToConv(Lowering):
    """transpose_conv(x, W)  =  depth_to_space(conv(x, the taps of W for each phase of a stride))"""

    name = "transpose_conv_to_conv"
    pattern = TransposeConv(var(), weights("w"), floats, maybe(weights("bias")))

    def replace(
        self, build: Builder, root: ops.TransposeConv, w: Value, bias: Value | None
    ) -> Value:
        filters = _phase_filters(w.data, root.stride_h, root.stride_w)
        phases = root.stride_h * root.stride_w
        biases = np.tile(bias.data, phases) if bias else np.zeros(len(filters))
        borders, spans = [], {}
        for axis, window in enumerate(windows(root), 1):
            length = root.result.static_shape[axis]
            start, _ = window.borders(length)
            spans[axis] = range(start, start + length)
            steps = -(-spans[axis].stop // window.stride)
            borders.append((filters.shape[axis] - 1, max(0, steps - root.input.static_shape[axis])))
        x = padded(build, root.input, borders)
        blocks = build.conv2d(x, filters, biases, padding=Padding.VALID)
        return sliced(build, depth_to_space(build, blocks, root.stride_h, root.stride_w), spans)


def _phase_filters(filters: Array, rows: int, columns: int) -> Array:
    """[O,H,W,I] as [rows * columns * O, H / rows, W / columns, I], with the taps in reverse."""
    outputs, height, width, inputs = filters.shape
    filters = np.pad(filters, [(0, 0), (0, -height % rows), (0, -width % columns), (0, 0)])
    taps = filters.reshape(outputs, -1, rows, filters.shape[2] // columns, columns, inputs)
    by_phase = taps[:, ::-1, :, ::-1].transpose(2, 4, 0, 1, 3, 5)
    return by_phase.reshape(-1, *by_phase.shape[3:])


class DecomposeL2Pool(Lowering):
    """l2_pool(x)  =  sqrt(average_pool(x * x))"""

    name = "decompose_l2_pool"
    pattern = op(ops.L2Pool2D)(floats)

    def replace(self, build: Builder, root: ops.L2Pool2D) -> Value:
        window = {**root.options, "activation": ops.Activation.NONE}
        return build.sqrt(build.average_pool2d(build.mul(root.input, root.input), **window))


PASSES: list[type[Pass]] = [
    AddMissingBias, SeparatePadding, SeparateStrides, SplitGroupedConv, TransposeConvToConv,
    DecomposeL2Pool,
]  # fmt: skip
