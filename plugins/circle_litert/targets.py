"""The targets."""

from circle_core import Kernel, Target, ops
from circle_core.kernels import FLOAT, INT8, INT16, REALS
from circle_micro.api import MICRO

from . import kernels, runtimes, tflite_2_14
from .aliasing import ProtectReshapedTensors, is_protective
from .costs import NoteSlowOperators, relative_time
from .delegate import DELEGATE
from .faults import awkward_ratio
from .lookup_tables import RaiseRanksExplicitly

_PADS_WRONGLY = [
    INT8.only(fault) for fault in (MICRO.kernels[ops.SpaceToBatchND] or Kernel()).faults
]

LITERT = Target(
    "litert",
    "LiteRT; a model that runs on LiteRT for Microcontrollers still does once it is optimised",
    kernels=kernels.KERNELS,
    finishing=[RaiseRanksExplicitly, ProtectReshapedTensors, NoteSlowOperators],
    cost=relative_time,
    pins=is_protective,
    # It takes an unknown batch for the 1 that the file states.
    portable_to=[
        MICRO.derive(
            MICRO.name,
            static_shapes=False,
            kernels={
                ops.EmbeddingLookup: Kernel(),
                # In float its fault shows only in a tight arena, so such a model may well run there.
                ops.SpaceToBatchND: Kernel(FLOAT | INT8, faults=_PADS_WRONGLY),
            },
        )
    ],
    refuses={
        "int16": "it has no kernels for 16-bit weights; choose int16x8",
        "w16": "it has no kernels for 16-bit integer weights; choose w8",
    },
    cautions={"uint8": "uint8 is ONE's scheme; for LiteRT choose int8 or int16x8"},
    quantizes_inputs=True,
    runtime=runtimes.LiteRT,
)
XNNPACK = LITERT.derive(
    "xnnpack",
    "LiteRT as it comes, for speed: operators stay on its default delegate, XNNPACK",
    # Its own int8 kernel holds the ratio exactly.
    kernels={ops.ResizeBilinear: Kernel(REALS, faults=[INT16.only(awkward_ratio)])},
    delegate=DELEGATE,
    cautions={
        **LITERT.cautions,
        "int16x8": "XNNPACK has no 16-bit kernels, so int16x8 is many times slower than float; "
        "choose int8 with --min-sqnr",
    },
    runtime=runtimes.LiteRTWithXnnpack,
)
TFLITE_2_14 = LITERT.derive(
    "tflite-2.14",
    "TensorFlow Lite 2.14, the last release of tflite-runtime",
    kernels=tflite_2_14.KERNELS,
    refuses={**LITERT.refuses, "w4": "it has no kernels for 4-bit weights; choose w8"},
    runtime=runtimes.TensorFlowLite,
)
