"""Public: schemes and rules for a vendor to add, and what a stage of quantization builds on.

To hand over a filter that is already rounded, leave it float32 and give it the `QParam` of its
grid. Quantization then keeps that grid, and so exactly those integers.
"""

from .constants import dequantized, encoded, extremes, quantized_like
from .encoding import Encoding, Grid
from .recipe import Recipe, is_float_activation, range_of
from .rules import Layer, Rule, Tie, is_real
from .scheme import Scheme
from .stage import Stage

__all__ = [
    "Encoding", "Grid", "Layer", "Recipe", "Rule", "Scheme", "Stage", "Tie", "dequantized",
    "encoded", "extremes", "is_float_activation", "is_real", "quantized_like", "range_of",
]  # fmt: skip
