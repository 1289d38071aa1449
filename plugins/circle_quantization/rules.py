"""Each operator's rule: what its operands are, and which parameters are tied to each other."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import attrs

from circle_core import DType, Node, OpTable, Tie, Value, ops

from .scheme import Scheme


class Layer(NamedTuple):
    """The operands of a node that has a filter, and the filter's axis of output channels."""

    input: Value
    filter: Value
    bias: Value | None
    axis: int


@attrs.frozen(kw_only=True)
class Rule:
    """How an operator is quantized. Operands are given by name; all other float ones are data.

    Attributes:
        filter: The operand that holds weights, which multiply the operand `input`.
        axis: The filter's axis of output channels.
        bias: The operand that is added to the products.
        vectors: Operands with one parameter for each channel, such as a norm's gamma.
        tie: Whether its kernel needs equal parameters on data and results.
        rescalable: Whether a target that rescales does without the tie.
        whole_numbers: Whether its results are whole numbers.
        own: Operands that a stage of the rule's plugin quantizes, such as a recurrent layer's.
        obstacle: Gives the reason why a node cannot have a scheme, or else None.
    """

    filter: str | None = None
    axis: int = 0
    bias: str | None = None
    vectors: tuple[str, ...] = ()
    tie: Tie = Tie.NONE
    rescalable: bool = False
    whole_numbers: bool = False
    own: tuple[str, ...] = ()
    obstacle: Callable[[Node, Scheme], str | None] | None = None

    def layer(self, node: Node) -> Layer | None:
        """The node's operands as a layer's; None if the operator has no filter."""
        if self.filter is None:
            return None
        bias = getattr(node, self.bias) if self.bias else None
        return Layer(getattr(node, "input"), getattr(node, self.filter), bias, self.axis)  # noqa: B009

    def data(self, node: Node) -> dict[int, Value]:
        """By position, the real operands that have an activation's type.

        A computed filter or vector is one of them.
        """
        weights = {
            node.declared_operands[name].index
            for name in (self.filter, self.bias, *self.vectors)
            if name and (value := getattr(node, name)) and value.is_stored
        }
        weights.update(node.declared_operands[name].index for name in self.own)
        return {
            index: value
            for index, value in enumerate(node.operands)
            if value and is_real(value) and index not in weights
        }


@cache
def rule_for_weights(kind: type[ops.Weighted]) -> Rule:
    """The rule that follows from an operator's declaration."""
    if issubclass(kind, ops.Linear):
        return Rule(filter=kind.weights_name, axis=kind.output_axis, bias=kind.bias_name)
    return Rule(vectors=tuple(filter(None, [kind.weights_name, kind.bias_name])))


def is_real(value: Value) -> bool:
    """Whether it holds numbers that are or could be quantized, unlike an index or a flag."""
    return value.dtype is DType.FLOAT32 or value.is_quantized


# fmt: off
_GROUPS: list[tuple[Rule | None, list[type[Node]]]] = [
    (Rule(), [Node]),
    (Rule(vectors=("y",)), [ops.PRelu]),
    (Rule(whole_numbers=True), [ops.Floor, ops.Ceil, ops.FloorDiv, ops.FloorMod]),
    (Rule(tie=Tie.BOTH), [ops.Reshape, ops.Transpose]),
    (Rule(tie=Tie.BOTH, rescalable=True), [ops.View]),
    (Rule(tie=Tie.FORWARD), [ops.StridedSlice, ops.Gather, ops.Split, ops.SplitV, ops.Unpack]),
    (Rule(tie=Tie.FORWARD, rescalable=True), [
        ops.MovesData, ops.ResizeBilinear, ops.MaxPool2D, ops.AveragePool2D, ops.ReduceMax,
        ops.ReduceMin, ops.TopKV2,
    ]),
    (Rule(tie=Tie.BACKWARD), [ops.Join, ops.PadV2, ops.OneHot]),
    (Rule(tie=Tie.BACKWARD, rescalable=True), [
        ops.Maximum, ops.Minimum, ops.Select, ops.SelectV2, ops.DynamicUpdateSlice, ops.Fill,
    ]),
    (None, [
        ops.Effectful, ops.DeclaredCustom, ops.Quantize, ops.Dequantize, ops.Densify, ops.Bitcast,
        ops.Where, ops.Range, ops.Bucketize, ops.NonMaxSuppression, ops.Rfft2d, ops.Real, ops.Imag,
        ops.ComplexAbs, ops.BCQFullyConnected, ops.BCQGather,
    ]),
]
# fmt: on

RULES = OpTable((operator, rule) for rule, operators in _GROUPS for operator in operators)
