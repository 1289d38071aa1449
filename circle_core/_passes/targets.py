"""Targets: which operators and types a runtime takes."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from .. import ops
from .._ir.node import BUILTINS, Node
from .._ir.types import DType
from .._ir.visitor import OpTable


@dataclass(frozen=True)
class Target:
    """A runtime. No rewrite introduces an operator that it doesn't support.

    Attributes:
        lacks: Operators and traits that it has no kernel for.
        lacks_types: Element types that it doesn't take.
        accepts: A last word on single nodes, for limits on ranks and options.
        plugins: Plugins that join every run for this target.
        rescales: Whether its kernels that only move data convert between quantizations too.
    """

    name: str
    description: str = ""
    _: KW_ONLY
    lacks: Sequence[type[Node]] = ()
    lacks_types: Sequence[DType] = ()
    accepts: Callable[[Node], bool] | None = None
    plugins: Sequence[str] = ()
    rescales: bool = False

    def supports(self, node: Node) -> bool:
        if isinstance(node, tuple(self.lacks)):
            return False
        if self.lacks_types and any(value.dtype in self.lacks_types for value in node.values):
            return False
        return self.accepts is None or self.accepts(node)


_BY_RANK: dict[int, tuple[type[Node], ...]] = {
    4: (ops.PRelu, ops.SquaredDifference, ops.Pow, ops.FloorDiv, ops.FloorMod, ops.Comparison,
        ops.L2Normalization),
    5: (ops.Div, ops.Maximum, ops.Minimum, ops.SelectV2, ops.BatchMatMul, ops.Slice,
        ops.StridedSlice, ops.Pad, ops.PadV2),
    6: (ops.Transpose, ops.Add, ops.Sub, ops.Mul),
}  # fmt: skip
_LITERT_RANKS = OpTable((kind, rank) for rank, kinds in _BY_RANK.items() for kind in kinds)
"""The highest ranks that the kernels of LiteRT 2.1 take."""


def _litert_accepts(node: Node) -> bool:
    if isinstance(node, ops.Conv2D):
        return node.bias is not None
    if isinstance(node, ops.FullyConnected):
        return node.weights_format is not ops.WeightsFormat.SHUFFLED16x1FLOAT32
    if isinstance(node, ops.Relu | ops.Relu6 | ops.ReluN1To1):
        return node.input.dtype.is_float or node.input.is_quantized
    if isinstance(node, ops.PRelu) and node.result.shape != node.x.shape:
        return False
    if isinstance(node, ops.ReverseV2) and node.axis.is_constant and node.input.rank:
        axes = sorted(axis % node.input.rank for axis in node.axis.ints)
        return all(later == axis + 1 for axis, later in itertools.pairwise(axes))
    limit = _LITERT_RANKS.find(node)
    return limit is None or all(value.rank <= limit for value in node.values)


def _onert_accepts(node: Node) -> bool:
    # Its kernel reads only the first row of each table, whatever the position.
    tables = (node.sin, node.cos) if isinstance(node, ops.RoPE) else ()
    return all(set(table.shape[:-1]) <= {1} for table in tables)


CIRCLE = Target("circle", "all of Circle")
ONERT = Target(
    "onert",
    "ONE's runtime and interpreter: Circle, but no RoPE with a table for each position",
    accepts=_onert_accepts,
)
LITERT = Target(
    "litert",
    "LiteRT and LiteRT for Microcontrollers: none of Circle's own operators",
    lacks=tuple(operator for code, operator in BUILTINS.items() if code < 0),
    accepts=_litert_accepts,
)
BUILTIN_TARGETS = CIRCLE, LITERT, ONERT
