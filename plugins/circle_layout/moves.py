"""What it takes to run one operator in another layout."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from circle_core import Builder, Declined, DType, Node, NotStatic, Shape, Value, ops, require

from .index_map import ViewStep, ViewSteps, undoing
from .views import has_channels, rearranged

_TRANSPOSABLE = {
    DType.FLOAT32, DType.INT64, DType.INT32, DType.INT16, DType.INT8, DType.UINT8, DType.BOOL,
}  # fmt: skip
_WITH_ONE_INPUT = (
    ops.MovesData | ops.Reduction | ops.ArgExtreme | ops.PadV2 | ops.Cumsum | ops.ResizeBilinear
)
"""Their other operands only hold axes, sizes or a filling."""


class Move(NamedTuple):
    """An operator in another layout.

    Attributes:
        operands: For each operand that follows the layout, the steps that take it there.
        results: For each result, the steps from what it is to what it will be.
        changes: The new axes, paddings and the like, by the name of their operand or option.
    """

    node: Node
    operands: dict[Value, ViewSteps]
    results: dict[Value, ViewSteps]
    changes: Mapping[str, Any]

    def make(self, build: Builder, moved: Mapping[Value, Value]) -> Node:
        """The new operator, given what stands for its operands."""
        operands = [value and moved.get(value, value) for value in self.node.operands]
        return build.clone(self.node, *operands, **self.changes)

    def scalars_at_rank(self, rank: int) -> dict[Value, Value]:
        """Its constants of one element, which fit any layout, reshaped to that rank."""
        return {
            value: rearranged(value, (ViewStep((1,) * rank),))
            for value in self.node.operands
            if value and value.is_constant and _is_single(value)
        }

    def way_back(self, result: Value) -> ViewSteps:
        """The steps that turn the new operator's result into the old one's."""
        return undoing(result.shape, self.results[result])


class Layout(Protocol):
    """A change of layout. Equal ones compare equal."""

    def move(self, node: Node) -> Move:
        """Raises `Declined` or `NotStatic` if the node cannot follow."""


def try_move(layout: Layout, node: Node) -> Move | None:
    try:
        return layout.move(node)
    except (Declined, NotStatic):
        return None


def frame_of(node: Node) -> Shape:
    """The shape to which the node's axes refer, and its operands are broadcast."""
    return node.input.shape if isinstance(node, _WITH_ONE_INPUT) else node.result.shape


def with_rank(shape: Shape, rank: int) -> Shape:
    """With leading axes of length 1, as broadcasting adds them."""
    return (1,) * (rank - len(shape)) + shape


def data_operands(node: Node, new_rank: int) -> list[Value]:
    """The operands that follow the layout. Declines if some value of the node cannot."""
    require(not node.is_opaque, "it has options that we don't know")
    if isinstance(node, _WITH_ONE_INPUT):
        operands = [node.input]
    elif isinstance(node, ops.Linear):
        operands = [node.input, node.filter]
    else:
        operands = list(filter(None, node.operands))
    for value in (*operands, *node.results):
        if value.is_constant:
            can_follow = not (value.qparam and value.qparam.details)
        else:
            can_follow = can_be_viewed(value) and not value.is_stored
        if not can_follow or 0 in value.shape:
            raise Declined(f"{value.name!r} cannot change its layout")
    if isinstance(node, ops.Elementwise) and not _is_single(node.result):
        return [value for value in operands if not (_is_single(value) and value.rank <= new_rank)]
    return operands


def can_be_viewed(value: Value) -> bool:
    """Whether every runtime can transpose it."""
    is_plain = value.has_rank and not (value.is_variable or has_channels(value))
    return is_plain and value.dtype in _TRANSPOSABLE


def _is_single(value: Value) -> bool:
    return all(dim == 1 for dim in value.shape)
