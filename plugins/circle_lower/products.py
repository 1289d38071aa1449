"""Products of matrices, in the forms that particular runtimes need."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Builder, Pass, Value, ops, require
from circle_core.patterns import BatchMatMul, FullyConnected, constant, maybe, var, weights

from .broadcasts import stretched
from .lowering import Lowering, floats, is_per_tensor
from .shaping import reshaped


def _rows(build: Builder, x: Value, width: int) -> Value:
    return reshaped(build, x, [x.size // width if x.is_static else None, width])


def _flipped(build: Builder, x: Value) -> Value:
    """Each matrix of x transposed."""
    require(is_per_tensor(x), f"{x.name!r} has a scale for each channel")
    if x.is_constant:
        return build.constant(x.data.swapaxes(-1, -2), x.dtype, qparam=x.qparam)
    return build.transpose(x, [*range(x.rank - 2), x.rank - 1, x.rank - 2])


class FlattenFullyConnected(Lowering):
    """fully_connected(x, W)  =  reshape(fully_connected(the rows of x, W))"""

    name = "flatten_fully_connected"
    quantized = True
    pattern = FullyConnected(var("x"), var("w"))

    def replace(self, build: Builder, root: ops.FullyConnected, x: Value, w: Value) -> Value:
        rows = _rows(build, x, w.static_shape[-1])
        require(rows is not x or root.keep_num_dims, "its input is a matrix")
        return reshaped(build, build.like(root, input=rows, keep_num_dims=False), root.result.shape)


class FullyConnectedToConv(Lowering):
    """fully_connected(x, W)  =  reshape(conv(a pixel for each row of x, W as 1x1 filters))"""

    name = "fully_connected_to_conv"
    pattern = FullyConnected(floats, weights("w"), maybe(weights("bias")))

    def replace(
        self, build: Builder, root: ops.FullyConnected, w: Value, bias: Value | None
    ) -> Value:
        units, width = w.static_shape
        pixels = reshaped(build, root.input, [1, 1, root.input.size // width, width])
        filters = reshaped(build, w, [units, 1, 1, width])
        image = build.conv2d(pixels, filters, bias or np.zeros(units), padding=ops.Padding.VALID)
        return reshaped(build, self.supported(image), root.result.shape)


class SeparateAdjoints(Lowering):
    """batch_matmul(x, y, adj_y)  =  batch_matmul(x, transpose(y)), and likewise adj_x"""

    name = "separate_adjoints"
    quantized = True
    pattern = BatchMatMul(var("x"), var("y")).where(lambda node: node.adj_x or node.adj_y)

    def replace(self, build: Builder, root: ops.BatchMatMul, x: Value, y: Value) -> Value:
        x, y = (_flipped(build, x) if root.adj_x else x), (_flipped(build, y) if root.adj_y else y)
        return build.like(root, x, y, adj_x=False, adj_y=False)


class FlattenBatchMatMul(Lowering):
    """batch_matmul(x, y)  =  the same with one batch axis, which nothing is broadcast along"""

    name = "flatten_batch_matmul"
    quantized = True
    pattern = BatchMatMul(var("x"), var("y"))

    def replace(self, build: Builder, root: ops.BatchMatMul, x: Value, y: Value) -> Value:
        shape = root.result.static_shape
        batch = shape[:-2]
        require(len(batch) != 1 or x.shape[:-2] != y.shape[:-2], "it has that form already")

        def stacked(matrices: Value) -> Value:
            sides = matrices.static_shape[-2:]
            full = stretched(build, matrices, batch + sides)
            return reshaped(build, full, [math.prod(batch), *sides])

        return reshaped(build, build.like(root, stacked(x), stacked(y)), shape)


class SwapBatchMatMul(Lowering):
    """batch_matmul(constant, y)  =  transpose(batch_matmul(yᵀ, constantᵀ))"""

    name = "swap_batch_matmul"
    quantized = True
    pattern = BatchMatMul(constant("x"), var("y").where(lambda value: not value.is_constant))

    def replace(self, build: Builder, root: ops.BatchMatMul, x: Value, y: Value) -> Value:
        swapped = build.like(root, y, x, adj_x=not root.adj_y, adj_y=not root.adj_x)
        return _flipped(build, swapped)


class BatchMatMulToFullyConnected(Lowering):
    """batch_matmul(x, one constant matrix)  =  reshape(fully_connected(the rows of x, its transpose))"""

    name = "batch_matmul_to_fully_connected"
    pattern = BatchMatMul(floats, weights("y").where(lambda y: set(y.shape[:-2]) <= {1}))

    def replace(self, build: Builder, root: ops.BatchMatMul, y: Value) -> Value:
        x = _flipped(build, root.x) if root.adj_x else root.x
        matrix = reshaped(build, y if root.adj_y else _flipped(build, y), [None, x.shape[-1]])
        rows = _rows(build, x, matrix.static_shape[1])
        return reshaped(build, build.fully_connected(rows, matrix, None), root.result.shape)


def _is_computed(value: Value) -> bool:
    """False for weights, even if they are decoded or transposed first."""
    while isinstance(value.producer, ops.Transpose | ops.Dequantize | ops.Densify):
        value = value.producer.input
    return not value.is_stored


def _untransposed(matrices: Value) -> tuple[Value, bool]:
    """What BatchMatMul can read in place of `matrices`, and whether it must transpose that."""
    producer = matrices.producer
    if isinstance(producer, ops.Transpose) and producer.perm.is_constant:
        *batch, rows, columns = range(matrices.rank)
        if [axis % matrices.rank for axis in producer.perm.ints] == [*batch, columns, rows]:
            return producer.input, True
    return matrices, False


class ReplaceNonConstFCWithBatchMatMul(Lowering):
    """fully_connected(x, y, b)  =  batch_matmul(x, transpose(y)) + b, for computed y"""

    name = "replace_non_const_fc_with_batch_matmul"
    pattern = FullyConnected(floats, floats.where(_is_computed))

    def replace(self, build: Builder, root: ops.FullyConnected) -> Value:
        x, bias = root.input, root.bias
        if bias and bias.is_constant and not bias.data.any():
            bias = None

        inputs = root.filter.shape[-1]
        if x.rank < 2 or x.shape[-1] != inputs or inputs is None:
            x = build.reshape(x, [-1, root.filter.static_shape[-1]])
        (x, adj_x), (y, swapped) = _untransposed(x), _untransposed(root.filter)
        product = build.batch_matmul(
            x, y, adj_x=adj_x, adj_y=not swapped, qparam=root.result.qparam
        )
        if product.rank != root.result.rank:
            product = build.reshape(product, root.result.shape_signature)
        return build.add(product, bias) if bias else product


PASSES: list[type[Pass]] = [
    FlattenFullyConnected, FullyConnectedToConv, ReplaceNonConstFCWithBatchMatMul, SeparateAdjoints,
    FlattenBatchMatMul, SwapBatchMatMul, BatchMatMulToFullyConnected,
]  # fmt: skip
