"""The range that a tensor's grid is going to cover, which may be far more than the tensor does."""

from __future__ import annotations

from circle_core import Tie, Value

from .constants import dequantized, extremes
from .recipe import Recipe, range_of


def span_of(value: Value, recipe: Recipe) -> tuple[float, float]:
    """The range of its grid: its own, unless it inherits its parameters or its producer prescribes them."""
    while (node := value.producer) and (scheme := recipe.scheme_of(node)) and scheme.activations:
        if fixed := scheme.fixed_for(node):
            (scale, zero_point), (lowest, highest) = fixed, scheme.activations.limits
            return (lowest - zero_point) * scale, (highest - zero_point) * scale
        if Tie.FORWARD not in recipe.tie_of(node) or not (data := recipe.data_of(node)):
            break
        value = data[min(data)]
    if value.is_constant:
        low, high = extremes(dequantized(value))
        return low.item(), high.item()
    return range_of(value) or (0, 0)
