"""Shape rules of recurrent layers: each step's features give way to the layer's units."""

from __future__ import annotations

from circle_core import Dim, ModelError, Node, NotStatic, OpTable, Shape, ShapeRule, ops

from .dims import divided, of_min_rank, of_rank, plus

rules: OpTable[ShapeRule] = OpTable()

# For each direction, the position of weights whose last axis has the length of the output.
_RECURRENT_WEIGHTS: dict[type[Node], tuple[int, ...]] = {
    ops.RNN: (2,),
    ops.UnidirectionalSequenceRNN: (2,),
    ops.BidirectionalSequenceRNN: (2, 6),
    ops.LSTM: (8,),
    ops.UnidirectionalSequenceLSTM: (8,),
    ops.BidirectionalSequenceLSTM: (8, 25),
}


@rules.register(*_RECURRENT_WEIGHTS)
def recurrent(node: Node) -> list[Shape]:
    if node.options.get("kernel_type"):
        raise NotStatic("the basic LSTM kernel has other operands")
    steps = _shape_at(node, 0)[:-1]
    units: list[Dim] = [_shape_at(node, place)[-1] for place in _RECURRENT_WEIGHTS[type(node)]]
    if node.options.get("merge_outputs"):
        units = [plus(*units)]
    return [(*steps, count) for count in units]


def _shape_at(node: Node, place: int) -> Shape:
    operand = node.operands[place] if place < len(node.operands) else None
    if operand is None:
        raise ModelError(f"it lacks its operand {place}")
    return of_min_rank(operand, 1)


@rules.register(ops.GRU)
def gru(node: ops.GRU) -> Shape:
    first, second, _ = of_rank(node.input, 3)
    return first if node.return_sequences else 1, second, of_rank(node.state, 2)[1]


@rules.register(ops.SVDF)
def svdf(node: ops.SVDF) -> Shape:
    return of_rank(node.input, 2)[0], divided(of_rank(node.weights_feature, 2)[0], node.rank)
