"""The hook through which kernels come."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from circle_core import Array, Node, hookspec

Kernel = Callable[..., Array | Sequence[Array]]


@hookspec
def circle_kernels() -> Mapping[type[Node], Kernel]:
    """Gives, by operator or trait, a function `kernel(node, *operands)` that returns the results.

    An operand is a read-only array, or None if it is absent. A kernel sees only real numbers: the
    interpreter dequantizes the operands, applies the fused activation, and quantizes the results.
    """
