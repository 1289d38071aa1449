"""Targets: which operators and types a runtime takes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

from .. import ops
from .._ir.node import BUILTINS, Node
from .._ir.types import DType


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


_LITERT_RANKS: dict[type[Node], int] = {
    ops.Transpose: 6, ops.Add: 6, ops.Sub: 6, ops.Mul: 6, ops.Div: 5, ops.Maximum: 5, ops.Minimum: 5,
    ops.Slice: 5, ops.StridedSlice: 5, ops.Pad: 5, ops.PadV2: 5, ops.BatchMatMul: 5, ops.PRelu: 4,
    ops.SquaredDifference: 4,
}  # fmt: skip


def _litert_accepts(node: Node) -> bool:
    if isinstance(node, ops.Conv2D):
        return node.bias is not None
    if isinstance(node, ops.FullyConnected):
        return node.weights_format is not ops.WeightsFormat.SHUFFLED16x1FLOAT32
    if isinstance(node, ops.Relu | ops.Relu6 | ops.ReluN1To1):
        return node.input.dtype.is_float or node.input.is_quantized
    if isinstance(node, ops.PRelu) and node.result.shape != node.x.shape:
        return False
    limit = _LITERT_RANKS.get(type(node))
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
