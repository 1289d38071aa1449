"""Public: the one measure of a quantized model, for passes that search for a better one."""

from .harm import harm_of
from .outputs import Comparison
from .reference import Reference
from .sources import Source, Weights
from .trial import KeepFloatModel, Samples, float_model, rehearse

__all__ = [
    "Comparison", "KeepFloatModel", "Reference", "Samples", "Source", "Weights", "float_model",
    "harm_of", "rehearse",
]  # fmt: skip
