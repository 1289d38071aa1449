"""The hooks through which kernels and samples come."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from circle_core import Array, Context, Module, Node, hookspec

Kernel = Callable[..., Array | Sequence[Array]]


@hookspec
def circle_kernels() -> Mapping[type[Node] | str, Kernel]:
    """Gives, by operator, trait or custom code, a function `kernel(node, *operands)` for its results.

    An operand is a read-only array, or None if it is absent; only a variable may be written to.
    A kernel sees only real numbers: the interpreter dequantizes the operands, applies the fused
    activation, and quantizes the results. It takes shapes from the arrays, not from the node's
    values, and raises `ValueError` for operands that it cannot take.
    """


@hookspec(firstresult=True)
def circle_samples(context: Context, module: Module) -> Iterable[Sequence[Array]] | None:
    """Gives the user's data, or None if there is none: per sample, an array for each input."""


@hookspec(firstresult=True)
def circle_streams(
    context: Context, module: Module, graph: int
) -> Iterable[Iterable[Sequence[Array]]] | None:
    """Gives the user's data for the entry graph of that index, or None if it has none.

    Within a stream, variables keep their values from one sample to the next.
    """


@hookspec(firstresult=True)
def circle_required_sqnr(context: Context) -> float | None:
    """Gives the decibels that each output must reach. `--check` warns if the runtime falls short."""
