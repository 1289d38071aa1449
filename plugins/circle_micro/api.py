"""Public: the target from which those of microcontrollers and their accelerators derive."""

from .targets import MICRO

__all__ = ["MICRO"]
