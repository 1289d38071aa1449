"""The target."""

from circle_core import Target
from circle_memory.api import PlanArena

from .kernels import KERNELS
from .runtime import MicroRuntime

_NO_HYBRIDS = (
    "it has no kernels for float activations with narrower weights; choose int8 or int16x8"
)
_NOT_ONES = "that is ONE's scheme, for which it has no kernels; choose int8 or int16x8"

# Its family is its own, so int8 and int16x8 also avoid LiteRT's faults: the two share most kernels.
MICRO = Target(
    "micro",
    "LiteRT for Microcontrollers (TFLite Micro)",
    kernels=KERNELS,
    static_shapes=True,
    finishing=[PlanArena],
    prefers_integers=True,
    runtime=MicroRuntime,
    refuses={
        **dict.fromkeys(["w4", "w8", "w16", "float16"], _NO_HYBRIDS),
        **dict.fromkeys(["uint8", "int16"], _NOT_ONES),
    },
)
