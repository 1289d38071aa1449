"""The hook through which range methods come."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from circle_core import hookspec

if TYPE_CHECKING:
    from .ranges import RangeMethod


@hookspec
def circle_range_methods() -> Sequence[RangeMethod]:
    """Gives the methods that `--ranges` may name. Called on every plugin."""
