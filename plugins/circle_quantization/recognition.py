"""Which scheme a tensor's type suggests. Several may share one, as ONE's and LiteRT's share int16."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from circle_core import DType

from .scheme import Scheme

_USUAL_FAMILIES = ("circle", "litert")


def likeliest(
    schemes: Iterable[Scheme], activations: DType | None, filters: Collection[DType], family: str
) -> Scheme | None:
    """Of the schemes with such activations, one with such filters, or else one of that family."""

    def likelihood(scheme: Scheme) -> list[bool]:
        families = (scheme.family == each for each in (family, *_USUAL_FAMILIES))
        return [scheme.weights.dtype in filters, *families]

    fitting = (each for each in schemes if (each.activations and each.dtype) == activations)
    return max(fitting, key=likelihood, default=None)
