"""Applies plugins' shape and type rules to one node."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from .._errors import ModelError, NotStatic
from .._limits import MAX_RANK
from .node import Node
from .types import DType, Shape, shape_text
from .value import Value
from .visitor import OpTable

ShapeRule = Callable[[Any], Shape | list[Shape | None] | list[Shape]]
"""Gives the shape of a node's results, or a list with one for each, None where it can't tell."""
TypeRule = Callable[[Any], DType | list[DType]]
"""Gives the element type of a node's results, or a list with one for each."""


class Inference(NamedTuple):
    """The rules of a run. Without a rule, or if it raises `NotStatic`, a result stays as it is."""

    shape_rules: OpTable[ShapeRule]
    type_rules: OpTable[TypeRule]

    def update_shapes(self, node: Node) -> bool:
        """Gives the results the shapes that the operands imply; true if any changed."""
        for value in node.operands:
            if value is not None and not value.has_rank:
                return False
        changed = False
        for result, shape in _apply(self.shape_rules.find(node), node):
            if shape is None or (result.has_rank and result.shape == shape):
                continue
            sizes = [0, *filter(None, shape)]
            if len(shape) > MAX_RANK or min(sizes) < 0 or max(sizes) >= 2**31:
                raise ModelError(f"{node}: the result would have the shape {shape_text(shape)}")
            result.shape, result.has_rank, changed = shape, True, True
        return changed

    def refine_shapes(self, nodes: Iterable[Node]) -> None:
        """Fills in the unknown dimensions that the nodes' operands now tell, and all that follow."""
        pending = dict.fromkeys(nodes)
        while pending:
            node, _ = pending.popitem()
            is_open = node.graph and not all(result.is_static for result in node.results)
            if is_open and self.update_shapes(node):
                pending |= {user: None for result in node.results for user in result.users}

    def update_types(self, node: Node) -> bool:
        """Gives the results the element types that the operands imply; true if any changed."""
        changed = False
        for result, dtype in _apply(self.type_rules.find(node), node):
            if result.dtype is not dtype:
                result.dtype, changed = dtype, True
        return changed


def _apply(rule: Callable[[Any], Any] | None, node: Node) -> list[tuple[Value, Any]]:
    if rule is None or node.is_opaque:
        return []
    try:
        answer = rule(node)
    except NotStatic:
        return []
    except ModelError as error:
        raise ModelError(f"{node}: {error}") from error
    if not isinstance(answer, list):
        if len(node.results) == 1:
            return [(node.results[0], answer)]
        answer = [answer] * len(node.results)
    if len(answer) != len(node.results):
        raise ModelError(f"{node}: it has {len(node.results)} results, not {len(answer)}")
    return list(zip(node.results, answer, strict=True))
