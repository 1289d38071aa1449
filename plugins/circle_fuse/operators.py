"""The custom operator that converters write for what the schema lacks."""

from circle_core import ops


class Erf(ops.DeclaredCustom, ops.Unary):
    """The error function. Declared, it has no side effects, and so can go once it is fused."""
