"""How much work a model is, so that a measurement can stay within a limit."""

from __future__ import annotations

from circle_core import Graph
from circle_inference.api import multiply_adds

_PRODUCTS_PER_ELEMENT = 100
"""BLAS does about so many while numpy makes one element of a result."""
_ELEMENTS_PER_CALL = 1000
"""As many as numpy makes in the time that Python takes to call a kernel."""


def work_of(graph: Graph) -> int:
    """The interpreter's effort for one sample, in elements. Unlike a clock, it is reproducible."""
    products = sum(map(multiply_adds, graph))
    elements = sum(value.default_size for value in graph.values() if not value.is_stored)
    return 1 + elements + products // _PRODUCTS_PER_ELEMENT + _ELEMENTS_PER_CALL * len(graph)
