"""Public: running graphs and nodes, and comparing their results."""

from .control import State
from .execution import Interpreter, NoKernel, Observer
from .fidelity import Fidelity, sqnr
from .hookspecs import Kernel
from .kernels.convolutions import patches
from .parallel import in_order, in_parallel, one_blas_thread
from .reals import from_real, to_real
from .stacking import batches, can_stack, stack_size

__all__ = [
    "Fidelity",
    "Interpreter",
    "Kernel",
    "NoKernel",
    "Observer",
    "State",
    "batches",
    "can_stack",
    "from_real",
    "in_order",
    "in_parallel",
    "one_blas_thread",
    "patches",
    "sqnr",
    "stack_size",
    "to_real",
]  # fmt: skip
