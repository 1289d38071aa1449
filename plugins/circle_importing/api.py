"""Public: what converters and front ends build on.

A converter needs `Converter`, `OperationBuilder` and the modules of helpers. A front end also reads
its file into a `Region` of `Operation`s, with the help of `files`, and calls `translate`.
"""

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
from .erf import erf
from .scans import scan
from .source import Operation, Region
from .translation import Converter, OperationBuilder, translate
from .windows import Slide

__all__ = [
    "Converter",
    "Operation",
    "OperationBuilder",
    "Region",
    "Slide",
    "casts",
    "control",
    "convolutions",
    "elementwise",
    "erf",
    "files",
    "indexing",
    "layouts",
    "norms",
    "pools",
    "products",
    "reductions",
    "scan",
    "shapes",
    "sizes",
    "translate",
]  # fmt: skip
