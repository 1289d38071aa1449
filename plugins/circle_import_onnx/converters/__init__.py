"""A converter for each operator. Its keywords are ONNX's attributes, with their defaults.

Where a later version has made an input of an attribute, one parameter takes either.
"""

from circle_importing.api import Converter

from . import (
    control,
    creation,
    detection,
    elementwise,
    indexing,
    layers,
    quantized,
    recurrent,
    reductions,
    resizing,
    sampling,
    structure,
    windows,
)  # fmt: skip

_FAMILIES = (
    control, creation, detection, elementwise, indexing, layers, quantized, recurrent, reductions,
    resizing, sampling, structure, windows,
)  # fmt: skip
CONVERTERS: dict[str, Converter] = {
    kind: converter for family in _FAMILIES for kind, converter in family.CONVERTERS.items()
}
