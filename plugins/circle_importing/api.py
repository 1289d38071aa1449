"""Public: what a front end and its converters build on."""

from . import (
    control,
    convolutions,
    elementwise,
    files,
    indexing,
    layouts,
    norms,
    pools,
    products,
    shapes,
    sizes,
)  # fmt: skip
from .erf import erf
from .scans import scan
from .source import Operation, Region
from .translation import Converter, OperationBuilder, translate
from .windows import Slide

__all__ = [
    "Converter", "Operation", "OperationBuilder", "Region", "Slide", "control", "convolutions",
    "elementwise", "erf", "files", "indexing", "layouts", "norms", "pools", "products", "scan",
    "shapes", "sizes", "translate",
]  # fmt: skip
