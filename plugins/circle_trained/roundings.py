"""The two ways in which training leaves its rounding in a model become one."""

from __future__ import annotations

import numpy as np

from circle_core import DType, Graph, Node, Phase, QParam, Rounding, Value, ops
from circle_quantization.api import Encoding, Stage, insert_conversion

_BYTES = DType.INT8, DType.UINT8


def is_rounding(node: Node) -> bool:
    """Whether it is a Quantize of a float activation, whose integers only become floats again."""
    return (
        isinstance(node, ops.Quantize)
        and node.input.dtype is DType.FLOAT32
        and not node.input.is_stored
        and bool(node.result.qparam and node.result.qparam.is_per_tensor)
        and all(isinstance(user, ops.Dequantize) for user in node.result.users)
    )


def grid_of_fake(node: ops.FakeQuant) -> tuple[QParam, tuple[int, int]]:
    """Its parameters, and its first and last level. It moves its range to put zero on a level."""
    steps = 2**node.num_bits - 1 - node.narrow_range
    scale = np.float32(node.max - node.min) / np.float32(steps)
    zero = int(np.clip(Rounding.HALF_AWAY(np.array(-node.min, np.float32) / scale), 0, steps))
    return QParam(scale, 0), (-zero, steps - zero)


def is_sound_fake(node: Node) -> bool:
    return isinstance(node, ops.FakeQuant) and node.min < node.max and 2 <= node.num_bits <= 16


class UnifyRoundings(Stage):
    """Makes a Quantize and a Dequantize of each FakeQuant, and gives all such the scheme's type.

    They stay in the model for now, since their clamp may stand for a Relu. Once the tensors around
    them have the same grid they are idle, and go.
    """

    name = "unify_roundings"
    phase = Phase.LOWER
    after = ("adopt_trained_filters",)

    def run(self, graph: Graph) -> bool:
        changed, encoding = False, self.recipe.scheme.activations
        assert encoding is not None
        for node in graph:
            if isinstance(node, ops.FakeQuant) and is_sound_fake(node) and not node.input.is_stored:
                changed |= _respell(graph, node, encoding)
            elif is_rounding(node) and {node.result.dtype, encoding.dtype} == {*_BYTES}:
                _shift(node.result, encoding.dtype)
                changed = True
        return changed


def _respell(graph: Graph, node: ops.FakeQuant, encoding: Encoding) -> bool:
    qparam, (first, last) = grid_of_fake(node)
    if encoding.symmetric and abs(first + last) > 1:  # such a grid would not clamp the short side
        if node.num_bits > 8:
            return False
        encoding = Encoding(DType.INT8)
    if node.num_bits == encoding.dtype.bits:
        qparam = qparam.replace(zero_point=_zero_point(first, last, encoding))
    else:
        qparam = encoding.grid(first * qparam.scale[0], last * qparam.scale[0]).qparam()
    integers = insert_conversion(graph, node.input, encoding.dtype, qparam, before=node)
    graph.substitute(
        node.result, insert_conversion(graph, integers, DType.FLOAT32, None, before=node)
    )
    graph.erase(node)
    return True


def _zero_point(first: int, last: int, encoding: Encoding) -> int:
    """A narrow range leaves one level over. It goes to the far end: the near one may be a Relu's."""
    if encoding.symmetric:
        return 0
    lowest, highest = encoding.limits
    return lowest - first if last > -first else highest - last


def _shift(integers: Value, dtype: DType) -> None:
    """From uint8 to int8, or back: the same numbers."""
    assert integers.qparam is not None
    offset = dtype.limits[0] - integers.dtype.limits[0]
    zero_point = integers.qparam.zero_point[0] + offset
    integers.dtype, integers.qparam = dtype, integers.qparam.replace(zero_point=zero_point)
