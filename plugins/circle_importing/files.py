"""What the readers of foreign files do alike."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from circle_core import (
    MAX_COMPUTED_BYTES,
    MAX_RANK,
    Array,
    Context,
    DType,
    ModelError,
    Shape,
    UsageError,
    Value,
    shape_text,
)
from circle_inference.api import input_shapes

_MAX_MESSAGE_BYTES = 2**31 - 1
"""Protobuf's own limit."""
COMPUTED_TYPES = {
    DType.FLOAT32, DType.FLOAT16, DType.INT64, DType.INT32, DType.INT16, DType.INT8, DType.UINT8,
    DType.BOOL,
}  # fmt: skip
"""Those that LiteRT has kernels for. Other types can only be cast from, or folded."""


def message_bytes(path: Path) -> bytes:
    """The contents of a file that holds one protobuf message."""
    if not path.is_file():
        raise ModelError("such a model can only be read from a regular file")
    if (size := path.stat().st_size) > _MAX_MESSAGE_BYTES:
        raise ModelError(f"it has {size:,} bytes, and a protobuf file can hold at most 2 GB")
    return path.read_bytes()


def checked_shape(name: str, shape: Shape, itemsize: int = 0) -> Shape:
    """Refuses what no TFLite tensor can be, before anything is allocated for it."""
    dims = [dim for dim in shape if dim is not None]
    is_sound = len(shape) <= MAX_RANK and all(0 <= dim < 2**31 for dim in dims)
    if not is_sound or itemsize * math.prod(filter(None, dims)) > MAX_COMPUTED_BYTES:
        raise ModelError(f"{name!r} has the impossible or oversized shape {shape_text(shape):.200}")
    return shape


def element_type(numpy_type: np.dtype[Any]) -> DType:
    """What holds such numbers in the graph: narrow floats are widened."""
    if numpy_type.name.startswith(("float16", "bfloat16", "float8", "float4")):
        return DType.FLOAT32
    if numpy_type.name in ("int4", "uint4"):
        return DType[numpy_type.name.upper()]
    if numpy_type.kind not in "biuf":
        raise ModelError(f"LiteRT doesn't compute with {numpy_type}")
    return DType.of(numpy_type)


def constant(array: Array) -> Value:
    """The array as a constant of its `element_type`. Unlike `Value.constant`, it keeps int64."""
    return Value.constant(array, element_type(array.dtype))


def interface_type(name: str, numpy_type: np.dtype[Any]) -> DType:
    """The type of one of the model's inputs or outputs."""
    for dtype in COMPUTED_TYPES:
        if dtype.numpy == numpy_type:
            return dtype
    what = "strings" if numpy_type.kind == "O" else numpy_type
    raise ModelError(f"{name!r} holds {what}, which LiteRT doesn't compute with")


def graph_inputs(
    context: Context, declared: Sequence[tuple[str, np.dtype[Any], Shape | None]]
) -> list[Value]:
    """The inputs of these names and types, with the shapes of `--input-shapes` where it has any."""
    given = input_shapes(context) or [()] * len(declared)
    if len(given) != len(declared):
        names = ", ".join(name for name, _, _ in declared) or "there are none"
        raise UsageError(f"--input-shapes needs one shape for each input: {names}")
    inputs = []
    for (name, numpy_type, shape), wanted in zip(declared, given, strict=True):
        dtype = interface_type(name, numpy_type)
        if shape is None and not input_shapes(context):
            raise ModelError(f"the input {name!r} has no shape; give one with --input-shapes")
        if wanted and shape is not None and len(wanted) != len(shape):
            raise UsageError(f"the input {name!r} is {shape_text(shape)}, not {shape_text(wanted)}")
        inputs.append(Value(dtype, checked_shape(name, wanted or shape or ()), name))
    return inputs
