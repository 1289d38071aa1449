"""What all lowerings share: when they act."""

from __future__ import annotations

from circle_core import DType, Rewrite
from circle_core.patterns import var

floats = var().where(lambda value: value.dtype is DType.FLOAT32)


class Lowering(Rewrite):
    """Spells out an operator if the target doesn't support it, or if it was asked for by name."""

    lowers = True
