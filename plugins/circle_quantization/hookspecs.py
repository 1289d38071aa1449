"""The hooks through which schemes and operators' rules come."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from circle_core import Node, hookspec

if TYPE_CHECKING:
    from .rules import Rule
    from .scheme import Scheme


@hookspec
def circle_schemes() -> Sequence[Scheme]:
    """Gives the schemes that `--quantize` may name. Called on every plugin."""


@hookspec
def circle_quantization_rules() -> Mapping[type[Node], Rule | None]:
    """Gives, by operator or trait, how it is quantized; None if it always stays float.

    A custom operator stays float unless it has a rule, or declares `ops.Linear` or
    `ops.Normalization`. `Rule()` is right for most.
    """
