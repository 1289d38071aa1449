"""Public: running graphs and nodes."""

from .execution import Interpreter, NoKernel
from .hookspecs import Kernel

__all__ = ["Interpreter", "Kernel", "NoKernel"]
