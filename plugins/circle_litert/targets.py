"""The targets."""

from circle_core import Target

from .aliasing import ProtectReshapedTensors, is_protective
from .kernels import KERNELS

LITERT = Target(
    "litert",
    "LiteRT and LiteRT for Microcontrollers: none of Circle's own operators",
    kernels=KERNELS,
    finishing=[ProtectReshapedTensors],
    pins=is_protective,
    cautions={
        name: f"{name} is ONE's scheme; for LiteRT choose int8 or int16x8"
        for name in ("uint8", "int16")
    },
    quantizes_inputs=True,
)
