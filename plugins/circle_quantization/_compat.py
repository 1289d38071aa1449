"""For compatibility only: released names of `Recipe` whose work `Selection` now does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from circle_core import Node

from .scheme import Scheme
from .selection import Selection


class ReleasedRecipe:
    selection: Selection

    @property
    def schemes(self) -> list[Scheme]:
        return self.selection.schemes

    def require_scheme(self) -> Scheme:
        return self.selection.scheme

    def add_layers(self, layers: Sequence[Mapping[str, Any]] | str) -> None:
        self.selection.add_layers(layers)

    def sibling(self, dtype: str) -> Scheme | None:
        return self.selection.compatible(dtype)

    def has_setting(self, node: Node) -> bool:
        return self.selection.has_setting(node)

    def asked_of(self, node: Node) -> Scheme | None:
        return self.selection.for_node(node)
