"""The range that a tensor's grid is going to cover, which may be far more than the tensor does."""

from __future__ import annotations

from circle_core import DType, Node, QParam, Value
from circle_quantization.api import Recipe, Scheme, Tie, dequantized, extremes, range_of


def span_of(value: Value, recipe: Recipe) -> tuple[float, float]:
    """Its own range, unless it inherits its parameters or its producer prescribes them."""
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


def reach_of(value: Value, recipe: Recipe) -> float:
    """The greatest size that its grid holds."""
    return max(map(abs, span_of(value, recipe)))


def expected_qparams(node: Node, scheme: Scheme, recipe: Recipe) -> dict[Value, QParam]:
    """The parameters that the node's data and results are going to have, with their own ranges.

    For a filter they are those of its widest channel. A node that rescales nothing needs none.
    """
    if recipe.tie_of(node) is not Tie.NONE:
        return {}
    expected, encoding = {}, scheme.activations or scheme.weights
    if (layer := recipe.layer_of(node)) and layer.filter.is_constant:
        expected[layer.filter] = scheme.weights.fit(*span_of(layer.filter, recipe))
    for value in (*recipe.data_of(node).values(), *node.results):
        if value.dtype is DType.FLOAT32 or range_of(value):
            span = span_of(value, recipe)
            low, high = range_of(value) or span
            expected[value] = encoding.fit(*span).replace(min=low, max=high)
    return expected
