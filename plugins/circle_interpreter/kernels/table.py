"""All kernels in one mapping."""

from circle_core import Node

from ..hookspecs import Kernel
from . import (
    binary_codes,
    convolutions,
    custom,
    detection,
    elementwise,
    indexing,
    layers,
    moving,
    recurrent,
    reductions,
    signals,
    stablehlo,
)

KERNELS: dict[type[Node] | str, Kernel] = {
    operator: kernel
    for family in (
        binary_codes.kernels,
        convolutions.kernels,
        custom.kernels,
        detection.kernels,
        elementwise.kernels,
        indexing.kernels,
        layers.kernels,
        moving.kernels,
        recurrent.kernels,
        reductions.kernels,
        signals.kernels,
        stablehlo.kernels,
    )
    for operator, kernel in family.items()
}
