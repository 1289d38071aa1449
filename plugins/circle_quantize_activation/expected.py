"""What a node's parameters are going to be, before any stage has set them."""

from __future__ import annotations

from circle_core import DType, Node, QParam, Value
from circle_quantization.api import Recipe, Scheme, Tie, range_of, span_of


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
