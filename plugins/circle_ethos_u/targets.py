"""The target."""

from circle_core import Kernel, ops
from circle_core.kernels import QUANTIZED
from circle_micro.api import MICRO

from .finishing import DropArenaPlan, ListCpuOperators
from .npu import NPU, relative_time

ETHOS_U = MICRO.derive(
    "ethos-u",
    "Arm's Ethos-U55 and U65: operators take the forms that Vela places on the NPU",
    # Vela 5.2 fails on the whole model if these are quantized.
    kernels=Kernel.narrowed(MICRO.kernels, [(Kernel(~QUANTIZED), [ops.Comparison, ops.SelectV2])]),
    delegate=NPU,
    cost=relative_time,
    finishing=[DropArenaPlan, ListCpuOperators],
)
