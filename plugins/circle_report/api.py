"""Public: the one measure of a quantized model, for passes that search for a better one."""

from .harm import harm_of
from .outputs import Comparison
from .reference import Reference
from .sources import Source
from .trial import Samples, float_model, rehearse

__all__ = ["Comparison", "Reference", "Samples", "Source", "float_model", "harm_of", "rehearse"]
