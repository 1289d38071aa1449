"""Public: running graphs and nodes, and comparing their results."""

from .execution import Interpreter, NoKernel, Observer
from .fidelity import Fidelity, sqnr
from .hookspecs import Kernel
from .kernels.convolutions import patches
from .reals import from_real, to_real

__all__ = [
    "Fidelity", "Interpreter", "Kernel", "NoKernel", "Observer", "from_real", "patches",
    "sqnr", "to_real",
]  # fmt: skip
