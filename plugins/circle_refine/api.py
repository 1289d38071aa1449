"""Public: what a pass of `--effort high` builds on."""

from .passes import RoundingMethod, RoundingProblem
from .ranges import add_headroom
from .refinement import Refinement

__all__ = ["Refinement", "RoundingMethod", "RoundingProblem", "add_headroom"]
