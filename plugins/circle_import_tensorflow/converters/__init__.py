"""A converter for each operator. Its keywords are TensorFlow's attributes, with their defaults."""

from circle_importing.api import Converter

from . import elementwise, layers, quantized, reductions, structure, windows

_FAMILIES = elementwise, layers, quantized, reductions, structure, windows
CONVERTERS: dict[str, Converter] = {
    kind: converter for family in _FAMILIES for kind, converter in family.CONVERTERS.items()
}
