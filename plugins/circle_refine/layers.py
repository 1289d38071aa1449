"""Convolutions and fully connected layers, all seen as `rows @ matrix + bias`.

A matrix is [groups, inputs, outputs] and rows are [groups, rows, inputs]. A convolution's rows are
the patches of its input; a depthwise one has a group for each channel.
"""

from __future__ import annotations

from typing import NamedTuple, TypeGuard

import numpy as np

from circle_core import Array, Node, QParam, Value, ops
from circle_interpreter.api import patches, to_real
from circle_quantization.api import Grid, Scheme


def is_product(node: Node) -> TypeGuard[ops.Linear]:
    """Whether we know the rows that the node multiplies."""
    is_dense = isinstance(node, ops.Linear) and node.filter.rank == 2
    return is_dense or isinstance(node, ops.Conv2D | ops.DepthwiseConv2D)


class Weights(NamedTuple):
    """A layer's real numbers. `bias` and the arrays of `grid` are [groups, 1, outputs]."""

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
        """Up to `count` rows of a stack of inputs. Equal shapes and seeds give the same places."""
        node = self.node
        if isinstance(node, ops.Conv2D | ops.DepthwiseConv2D):
            seen = patches(node, stack.reshape(-1, *stack.shape[-3:]))
        else:
            seen = stack.reshape(1, 1, -1, 1, 1, node.filter.static_shape[-1])
        places = seen.shape[:3]
        total = int(np.prod(places))
        chosen = np.random.default_rng(seed).choice(total, min(count, total), replace=False)
        picked = seen[np.unravel_index(chosen, places)]
        grouped = picked.reshape(len(chosen), -1, self.groups, seen.shape[-1] // self.groups)
        return np.ascontiguousarray(grouped.transpose(2, 0, 1, 3)).reshape(
            self.groups, len(chosen), -1
        )


class QuantizedLayer(MatrixView):
    """A node with an integer filter, whose weights can be read and replaced."""

    def __init__(self, node: ops.Linear, scheme: Scheme, qparam: QParam) -> None:
        super().__init__(node)
        self.scheme, self.encoding, self.qparam = scheme, scheme.weights, qparam
        self.has_own_bias = node.bias is not None and node.bias.size == self.channels

    def grid(self, qparam: QParam) -> Grid:
        return Grid(*map(self.per_channel, self.encoding.grid_of(qparam, self.node.filter.rank)))

    def weights(self) -> Weights:
        return Weights(self.matrix(), self.bias(), self.grid(self.qparam))

    def assign(self, weights: Weights) -> None:
        node, old = self.node, self.qparam
        integers = self.as_filter(self.encoding.encode(weights.matrix, weights.grid))
        self.qparam = old.replace(scale=weights.grid.scale.ravel()[: len(old.scale)])
        node.filter = _like(node.filter, integers, self.qparam)
        if node.bias and self.has_own_bias:
            bias, qparam = weights.bias.reshape(node.bias.static_shape), node.bias.qparam
            if qparam and node.bias.is_quantized:
                qparam = qparam.replace(
                    scale=np.divide(self.qparam.scale, old.scale) * qparam.scale
                )
                bias = self.scheme.bias.quantize(bias, qparam)
            node.bias = _like(node.bias, bias, qparam)


def is_editable(node: ops.Linear) -> bool:
    """Whether its weights are constants of its own. A copy of a shared filter would cost room."""
    return (
        node.filter.is_constant
        and not node.filter.is_shared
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
