"""What converters and front ends build on.

Only the names in `__all__` are promised to stay. The others are the toolkit of the built-in front
ends: any plugin may import them, but they change as those do.
"""

# ruff: noqa: F401
from . import (
    casts,
    control,
    convolutions,
    elementwise,
    files,
    indexing,
    layouts,
    norms,
    pools,
    products,
    reductions,
    shapes,
    sizes,
)  # fmt: skip
from .converter import Converter, OperationBuilder
from .erf import erf
from .scans import scan
from .source import Operation, SourceGraph
from .translation import InliningBuilder, translate
from .windows import WindowAxis

__all__ = ["Converter", "Operation", "OperationBuilder"]
