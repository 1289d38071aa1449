"""What all lowerings share: when they act."""

from __future__ import annotations

from circle_core import Context, DType, Rewrite
from circle_core.patterns import var

floats = var().where(lambda value: value.dtype is DType.FLOAT32)


class Lowering(Rewrite):
    """Spells out an operator if the target doesn't support it, or if it was asked for by name."""

    lowers = True

    def __init__(self, context: Context | None = None) -> None:
        super().__init__(context)
        if not self.requested:
            supports = self.context.target.supports
            self.pattern = self.pattern.where(lambda node: not supports(node))
