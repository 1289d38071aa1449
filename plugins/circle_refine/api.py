"""Public: what a pass of `--effort high` builds on."""

from .ranges import WidenActivations
from .refinement import Refinement

__all__ = ["Refinement", "WidenActivations"]
