"""The multiply-adds of each operator. Those that only add, compare or move count as none."""

from __future__ import annotations

import math

from circle_core import Node, NodeVisitor, Value, ops, visits


def multiply_adds(node: Node) -> int:
    """Those of one run, at the default shapes."""
    return _MultiplyAdds().visit(node)


def _positions(value: Value) -> int:
    """How many vectors of channels it has."""
    return math.prod(value.default_shape[:-1])


class _MultiplyAdds(NodeVisitor[int]):
    @visits(ops.Linear, ops.Conv3D)
    def all_weights_for_each_result(self, node: ops.Linear) -> int:
        return _positions(node.result) * node.filter.default_size

    @visits(ops.TransposeConv, ops.Conv3DTranspose)
    def all_weights_for_each_input(self, node: ops.Linear) -> int:
        return _positions(node.input) * node.filter.default_size

    @visits(ops.BatchMatMul)
    def matrix_product(self, node: ops.BatchMatMul) -> int:
        rows, columns = (1, 1, *node.x.default_shape)[-2:]
        return node.result.default_size * (rows if node.adj_x else columns)

    @visits(
        ops.RNN, ops.UnidirectionalSequenceRNN, ops.BidirectionalSequenceRNN, ops.SVDF, ops.GRU,
        ops.LSTM, ops.UnidirectionalSequenceLSTM, ops.BidirectionalSequenceLSTM,
    )  # fmt: skip
    def all_matrices_for_each_step(self, node: Node) -> int:
        data, *others = filter(None, node.operands)
        matrices = [value for value in others if value.rank == 2 and value.is_stored]
        return _positions(data) * sum(matrix.default_size for matrix in matrices)

    def default(self, node: Node) -> int:
        return 0
