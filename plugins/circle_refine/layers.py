"""Convolutions and fully connected layers, all seen as `rows @ matrix + bias`.

A matrix is [groups, inputs, outputs] and rows are [groups, rows, inputs]. A convolution's rows are
the patches of its input; a depthwise one has a group for each channel.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeGuard

import numpy as np

from circle_core import Array, Node, QParam, Value, ops
from circle_interpreter.api import patches, to_real
from circle_quantization.api import Grid, Scheme
from circle_quantize_weights.api import BLOCKS, blockwise_qparam


def is_product(node: Node) -> TypeGuard[ops.Linear]:
    """Whether we know the rows that the node multiplies."""
    is_dense = isinstance(node, ops.Linear) and node.filter.rank == 2
    return is_dense or isinstance(node, ops.Conv2D | ops.DepthwiseConv2D)


class LayerWeights(NamedTuple):
    """A layer's real numbers. `bias` is [groups, 1, outputs], and so is a grid without blocks."""

    matrix: Array
    bias: Array
    grid: Grid


class MatrixView:
    """Converts between a node's tensors and matrices."""

    def __init__(self, node: ops.Linear) -> None:
        self.node = node
        self.is_depthwise = isinstance(node, ops.DepthwiseConv2D)
        shape = node.filter.static_shape
        self.channels = shape[node.output_axis]
        self.groups = 1
        if len(shape) > 2:
            self.groups = (node.input.shape[-1] or 0) // (1 if self.is_depthwise else shape[-1])

    def matrix(self) -> Array:
        real = _real(self.node.filter)
        by_channel = real.reshape(-1, self.channels).T if self.is_depthwise else real
        by_group = by_channel.reshape(self.groups, self.channels // self.groups, -1)
        return np.ascontiguousarray(by_group.swapaxes(1, 2))

    def bias(self) -> Array:
        return self.per_channel(
            _real(self.node.bias) if self.node.bias else np.zeros(1, np.float32)
        )

    def per_channel(self, numbers: Array) -> Array:
        """One number for each output channel, or for all, shaped to combine with a matrix."""
        return np.broadcast_to(numbers.ravel(), self.channels).reshape(self.groups, 1, -1)

    def as_filter(self, matrix: Array) -> Array:
        by_channel = matrix.swapaxes(1, 2).reshape(self.channels, -1)
        return (by_channel.T if self.is_depthwise else by_channel).reshape(
            self.node.filter.static_shape
        )

    def rows(self, stack: Array, count: int, seed: int) -> Array:
        """Up to `count` real rows of a stack of inputs. Equal shapes and seeds give the same places."""
        node, stack = self.node, to_real(self.node.input, stack)
        if isinstance(node, ops.Conv2D | ops.DepthwiseConv2D):
            seen = patches(node, stack.reshape(-1, *stack.shape[-3:]))
        else:
            seen = stack.reshape(1, 1, -1, 1, 1, node.filter.static_shape[-1])
        places = seen.shape[:3]
        total = int(np.prod(places))
        chosen = np.random.default_rng(seed).choice(total, min(count, total), replace=False)
        chosen.sort()  # which reads memory in order
        picked = seen[np.unravel_index(chosen, places)]
        grouped = picked.reshape(len(chosen), -1, self.groups, seen.shape[-1] // self.groups)
        return np.ascontiguousarray(grouped.transpose(2, 0, 1, 3)).reshape(
            self.groups, len(chosen), -1
        )


class QuantizedLayer(MatrixView):
    """A node with an integer filter, whose weights can be read and replaced.

    Attributes:
        readers: All layers that have this filter, in any signature. They go on sharing it.
    """

    def __init__(self, node: ops.Linear, scheme: Scheme, readers: Sequence[ops.Linear]) -> None:
        super().__init__(node)
        assert node.filter.qparam is not None
        self.scheme, self.readers, self.qparam = scheme, readers, node.filter.qparam
        self.encoding = BLOCKS if self.qparam.block_size else scheme.weights
        self.has_own_bias = all(each.bias and each.bias.size == self.channels for each in readers)

    @staticmethod
    def of(node: ops.Linear, scheme: Scheme, readers: Iterable[Node]) -> QuantizedLayer | None:
        """None if the filter serves something else too, such as an embedding that is tied to it."""
        readers = list(readers)
        layers = [each for each in readers if is_product(each) and is_editable(each)]
        is_ours = (
            not (node.filter.qparam and node.filter.qparam.details) or scheme.granularity == "block"
        )
        are_alike = all(
            type(each) is type(node) and each.filter.dtype is scheme.weights.dtype
            for each in layers
        )
        return (
            QuantizedLayer(node, scheme, layers)
            if layers == readers and is_ours and are_alike
            else None
        )

    def grid(self, scales: Array) -> Grid:
        """The filter's grid with other scales: one for each channel, or [blocks, 1, outputs]."""
        if size := self.qparam.block_size:
            return BLOCKS.grid_with(scales.swapaxes(0, 1).repeat(size, axis=1))
        grid = self.encoding.grid_of(self.qparam.replace(scale=scales), self.node.filter.rank)
        return Grid(*map(self.per_channel, grid))

    def weights(self) -> LayerWeights:
        scales = np.array(self.qparam.scale)
        if by_block := self.qparam.block_scales:
            scales = by_block.data.reshape(self.channels, 1, -1).T
        return LayerWeights(self.matrix(), self.bias(), self.grid(scales))

    def assign(self, weights: LayerWeights) -> None:
        old, scales, shift = self.qparam, weights.grid.scale, weights.bias - self.bias()
        if size := old.block_size:
            self.qparam = blockwise_qparam(scales[0, ::size].T, size, self.node.filter.name)
        else:
            self.qparam = old.replace(scale=scales.ravel()[: len(old.scale)])
        integers = self.as_filter(self.encoding.encode(weights.matrix, weights.grid))
        rounded = _like(self.node.filter, integers, self.qparam)
        tensors = {reader.filter: rounded.copy() for reader in self.readers}
        for reader in self.readers:
            reader.filter = tensors[reader.filter]
            if reader.bias:
                reader.bias = self._shifted(reader.bias, shift, old)

    def _shifted(self, bias: Value, shift: Array, old: QParam) -> Value:
        """An integer bias has the scale of the products, and so follows the filter's."""
        numbers, qparam = _real(bias), bias.qparam
        if self.has_own_bias:
            numbers = numbers + shift.reshape(bias.static_shape)
        if qparam and bias.is_quantized:
            qparam = qparam.replace(scale=np.divide(self.qparam.scale, old.scale) * qparam.scale)
            numbers = self.scheme.bias.quantize(numbers, qparam)
        return _like(bias, numbers, qparam)


def is_editable(node: ops.Linear) -> bool:
    """Whether its weights are constants, and its input is not."""
    return (
        node.filter.is_constant
        and (node.bias is None or node.bias.is_constant)
        and not node.input.is_stored
        and node.filter.size > 0
        and MatrixView(node).groups > 0
    )


def _real(constant: Value) -> Array:
    real: Array = constant.scan(lambda data: to_real(constant, data))
    return real


def _like(constant: Value, elements: Array, qparam: QParam | None) -> Value:
    return Value.constant(elements, constant.dtype, constant.name, qparam=qparam)
