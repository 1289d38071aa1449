"""Public: what a front end and its converters build on."""

from .layouts import channels_first, channels_last, transposed
from .translation import Converter, Operation, Translation

__all__ = ["Converter", "Operation", "Translation", "channels_first", "channels_last", "transposed"]
