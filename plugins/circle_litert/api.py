"""Public: the target from which those of LiteRT's relatives derive."""

from .targets import LITERT

__all__ = ["LITERT"]
