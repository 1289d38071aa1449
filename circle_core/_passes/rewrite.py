"""Rewrites: a pattern, and what replaces it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from .base import Pass

if TYPE_CHECKING:
    from .._ir.graph import Graph
    from .._ir.value import Value
    from ..patterns import Pattern


class Rewrite(Pass):
    """Replaces each match of `pattern` by what `replace` builds.

    `replace(self, build, ...)` gets, by parameter name, whatever the pattern binds (None if that
    part did not occur), and the matched node itself as `root`. It returns the value that stands
    for the root's result, or one for each result. To decline it returns None, calls `require`,
    or asks for data or a dimension that isn't static; whatever it has built is then removed. It
    never edits existing nodes or values.

    The driver declines a match unless all of this holds, so a rewrite needn't check it:

    - Inner operators have no fused activation, and nothing else reads their results.
    - No operator is quantized, has shuffled weights, or has options that we don't know.
    - Operators with side effects are named by the pattern exactly, not by a trait.
    - The replacement has the type and shape of what it replaces. It takes over the name and the
      quantization; an existing value must have the same quantization already.
    - The target supports every new operator.

    The root's fused activation is applied to the replacement, unless the pattern mentions
    `activation` there, or the root was copied with `build.like`. Among `siblings`, an operator
    with a fused activation is left out, unless the pattern mentions `activation`.
    """

    pattern: Pattern
    replace: Callable[..., Value | Sequence[Value] | Mapping[Value, Value] | None]
    repeats = True
    quantized: ClassVar[bool] = False
    """Whether it is right for quantized operators too: bit for bit, unless it is lossy."""
    lowers: ClassVar[bool] = False
    """Whether it spells an operator out, and so acts only by name or if the target lacks that.
    It may then use parts that the target lacks too, for other lowerings to spell out in turn."""

    def run(self, graph: Graph) -> bool:
        from .driver import Driver

        return Driver([self], self.context).run([graph])

    def _parameters(self) -> tuple[str, ...]:
        code: Any = self.replace.__code__
        return tuple(code.co_varnames[2 : code.co_argcount + code.co_kwonlyargcount])
