"""The multiply-adds of each operator. Those that only add, compare or move count as none."""

from __future__ import annotations

import math

from circle_core import Node, NodeVisitor, Value, ops, visits


def _count(value: Value) -> int:
    return math.prod(1 if dim is None else dim for dim in value.shape)


def _positions(value: Value) -> int:
    """How many vectors of channels it has."""
    return math.prod(1 if dim is None else dim for dim in value.shape[:-1])


class MultiplyAdds(NodeVisitor[int]):
    """An unknown dimension counts as 1."""

    @visits(ops.Linear, ops.Conv3D)
    def all_weights_for_each_result(self, node: ops.Linear) -> int:
        return _positions(node.result) * _count(node.filter)

    @visits(ops.TransposeConv, ops.Conv3DTranspose)
    def all_weights_for_each_input(self, node: ops.Linear) -> int:
        return _positions(node.input) * _count(node.filter)

    @visits(ops.BatchMatMul)
    def matrix_product(self, node: ops.BatchMatMul) -> int:
        rows, columns = (1, 1, *node.x.shape)[-2:]
        return _count(node.result) * ((rows if node.adj_x else columns) or 1)

    @visits(
        ops.RNN, ops.UnidirectionalSequenceRNN, ops.BidirectionalSequenceRNN, ops.SVDF, ops.GRU,
        ops.LSTM, ops.UnidirectionalSequenceLSTM, ops.BidirectionalSequenceLSTM,
    )  # fmt: skip
    def all_matrices_for_each_step(self, node: Node) -> int:
        data, *others = filter(None, node.operands)
        matrices = [value for value in others if value.rank == 2 and value.is_stored]
        return _positions(data) * sum(map(_count, matrices))

    def default(self, node: Node) -> int:
        return 0
