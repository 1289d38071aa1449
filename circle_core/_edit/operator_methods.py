"""The builder's method for each operator. The stub beside this file spells them out."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from .._ir.node import BUILTINS, Node
from .._ir.value import Value


@cache
def _builtin_named(name: str) -> type[Node]:
    """The operator called `name`, in any case and with or without underscores."""
    wanted = name.replace("_", "").lower()
    for operator in BUILTINS.values():
        if operator.__name__.lower() == wanted and not name.startswith("_"):
            return operator
    raise AttributeError(f"there is no operator {name!r}")


class OperatorMethods:
    def __getattr__(self: Any, name: str) -> Callable[..., Value | None]:
        operator = _builtin_named(name)

        def first_result(*operands: Any, **options: Any) -> Value | None:
            return next(iter(self.node(operator, *operands, **options).results), None)

        return first_result
