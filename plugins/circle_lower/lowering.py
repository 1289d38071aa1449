"""What all lowerings share: when they act."""

from __future__ import annotations

from typing import Any

from circle_core import Builder, DType, Node, Rewrite, Value, require
from circle_core.patterns import var

floats = var().where(lambda value: value.dtype is DType.FLOAT32)


class Lowering(Rewrite):
    """Spells out an operator if the target doesn't support it, or if it was asked for by name."""

    lowers = True

    def replace(self, build: Builder, root: Node) -> Value:
        require(self.requested or not self.context.target.supports(root), "the target has it")
        return self.lower(build, root)

    def lower(self, build: Builder, node: Any) -> Value:
        raise NotImplementedError
