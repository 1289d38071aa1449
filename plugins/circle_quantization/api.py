"""Public: schemes and rules for a vendor to add, and what a stage of quantization builds on.

To hand over a filter that is already rounded, leave it float32 and give it the `QParam` of its
grid. Quantization then keeps that grid, and so exactly those integers.
"""

from circle_core import Tie

from .constants import dequantized, encoded, extremes, quantized_bias, quantized_like
from .conversions import convert_after, convert_input, insert_conversion, same_encoding
from .encoding import Encoding, Grid, OneEncoding
from .recipe import Recipe, is_float_activation, range_of
from .rules import Layer, Rule, is_real
from .scheme import Scheme
from .selection import Selection
from .spans import span_of
from .stage import Stage
from .verifier import Fault, Verifier

__all__ = [
    "Encoding",
    "Fault",
    "Grid",
    "Layer",
    "OneEncoding",
    "Recipe",
    "Rule",
    "Scheme",
    "Selection",
    "Stage",
    "Tie",
    "Verifier",
    "convert_after",
    "convert_input",
    "dequantized",
    "encoded",
    "extremes",
    "insert_conversion",
    "is_float_activation",
    "is_real",
    "quantized_bias",
    "quantized_like",
    "range_of",
    "same_encoding",
    "span_of",
]  # fmt: skip
