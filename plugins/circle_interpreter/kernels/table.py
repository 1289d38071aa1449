"""All kernels in one mapping."""

from circle_core import Node

from ..hookspecs import Kernel
from . import convolutions, elementwise, indexing, layers, moving, reductions

KERNELS: dict[type[Node] | str, Kernel] = {
    operator: kernel
    for family in (convolutions, elementwise, indexing, layers, moving, reductions)
    for operator, kernel in family.kernels.items()
}
