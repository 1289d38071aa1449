"""Public: finding the norms that are spelled out."""

from .norms import Norm, find_norms

__all__ = ["Norm", "find_norms"]
