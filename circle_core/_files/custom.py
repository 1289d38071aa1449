"""Custom operators that a plugin has declared: from bytes to attributes and back."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .. import ops
from .._edit.consistency import check_operands
from .._errors import ModelError
from .._ir.module import Module
from .._ir.node import Node


def recognise_custom_operators(
    module: Module, declared: Iterable[type[ops.DeclaredCustom]]
) -> None:
    """Turns each `ops.Custom` that has a declaration into a node of that class."""
    by_code = {operator.custom_code: operator for operator in declared}
    for graph in module.graphs if by_code else ():
        was_edited = graph._edited
        for old in graph:
            if isinstance(old, ops.Custom) and old.custom_code in by_code:
                graph.insert(_declared(by_code[old.custom_code], old), before=old)
                graph.erase(old)
        graph._edited = was_edited  # the file that it stands for is the same


def _declared(operator: type[ops.DeclaredCustom], old: ops.Custom) -> Node:
    stored = old.parsed_options() if operator.declared_options else {}
    node = operator(old.operands, old.results)
    for name, option in operator.declared_options.items():
        try:
            setattr(node, name, type(option.default)(stored.get(name, option.default)))
        except (TypeError, ValueError) as error:
            raise ModelError(f"{old}: its option {name} cannot be {stored[name]!r}") from error
    node.version, node.intermediates, node.is_opaque = old.version, old.intermediates, old.is_opaque
    node._versioned_for = old._versioned_for
    node._extras = {**(old._extras or {}), "custom": (node.options, stored, old.custom_options)}
    check_operands(node)
    return node


def custom_options(node: ops.DeclaredCustom) -> bytes:
    """The options' bytes: as they were read if nothing changed, and never without unknown keys."""
    as_read, stored, raw = (node._extras or {}).get("custom", (None, {}, b""))
    if node.options == as_read or not node.options:
        return bytes(raw)
    from ..ops._flexbuffer import encode_map

    plain: dict[str, Any] = {
        name: getattr(held, "value", held) for name, held in node.options.items()
    }
    return encode_map(stored | plain)
