"""The methods of TFLite Micro's `MicroMutableOpResolver`, each of which links one kernel in."""

from circle_core import Node, ops
from circle_micro.api import MICRO

_BUILTIN = {
    "BatchToSpaceND": "BatchToSpaceNd",
    "Cumsum": "CumSum",
    "PRelu": "Prelu",
    "SpaceToBatchND": "SpaceToBatchNd",
    "SVDF": "Svdf",
}
"""Those that it spells otherwise than we do."""

_SIGNAL = (
    "Delay", "Energy", "FftAutoScale", "FilterBank", "FilterBankLog", "FilterBankSquareRoot",
    "FilterBankSpectralSubtraction", "Framer", "Irfft", "OverlapAdd", "PCAN", "Rfft", "Stacker",
    "Window",
)  # fmt: skip
_CUSTOM = {
    "CIRCULAR_BUFFER": "CircularBuffer",
    "ethos-u": "EthosU",
    "TFLite_Detection_PostProcess": "DetectionPostprocess",
    "TFLM_DECODE": "Decode",
    **{f"Signal{name}": name for name in _SIGNAL},
}


def method_for(node: Node) -> str | None:
    """None for an operator whose kernel the firmware must bring itself."""
    if isinstance(node, ops.Custom | ops.DeclaredCustom):
        name = _CUSTOM.get(node.custom_code)
    else:
        name = _BUILTIN.get(node.kind, node.kind) if MICRO.kernel_of(node) else None
    return name and f"Add{name}"
