"""Conversions of models that are quantized already. Each runs only if it is named."""

from circle_core import Pass

from .fake import FakeQuantize
from .onnx import QuantizeOnnxModel
from .overrides import CopyQuantParam, ForceQuantParam
from .requantize import Requantize

PASSES: list[type[Pass]] = [
    QuantizeOnnxModel,
    Requantize,
    ForceQuantParam,
    CopyQuantParam,
    FakeQuantize,
]
