"""The targets that read Circle files."""

from circle_core import Kernel, Target, ops

from .kernels import KERNELS
from .limits import rows_last
from .outputs import CopyOutputsThatAreRead
from .runtime import OnertRuntime

_ANY_CIRCLE = Target("circle")
_ONES_TOOLS = _ANY_CIRCLE.derive(
    "one-tools", kernels={ops.FullyConnected: Kernel(limits=[rows_last])}
)

CIRCLE = _ANY_CIRCLE.derive("circle", "all of Circle", portable_to=[_ONES_TOOLS])
RESCALING = _ANY_CIRCLE.derive(
    "rescaling",
    "Circle, for backends whose every kernel converts between quantizations",
    rescales=True,
)
ONERT = _ANY_CIRCLE.derive(
    "onert",
    "ONE's runtime, with its CPU backend",
    kernels=KERNELS,
    finishing=[CopyOutputsThatAreRead],
    refuses={
        **dict.fromkeys(["int16", "int16x8"], "it has no 16-bit kernels; choose uint8"),
        **dict.fromkeys(["w4", "w16", "float16"], "it has no kernels for such weights; choose w8"),
    },
    cautions={"int8": "onert has few int8 kernels, so many operators stay float; choose uint8"},
    quantizes_inputs=True,
    runtime=OnertRuntime,
)
