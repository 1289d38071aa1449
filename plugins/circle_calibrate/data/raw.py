"""Raw samples: little-endian, row-major, in the types and of exactly the size of the inputs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from circle_core import Value

from .fitting import MAX_SAMPLE_BYTES, DataError, Dims, Sample, check_size, static_shape


def read_raw_file(path: Path, inputs: Sequence[Value]) -> Sample:
    return read_raw(path.stat().st_size, path.read_bytes, inputs)


def read_raw(size: int, read: Callable[[], bytes], inputs: Sequence[Value]) -> Sample:
    """The arrays of `inputs`, one after the other. `read` is called only if `size` is right."""
    shapes = list(map(_shape, inputs))
    sizes = [
        math.prod(shape) * value.dtype.numpy.itemsize
        for shape, value in zip(shapes, inputs, strict=True)
    ]
    if size != sum(sizes):
        types = " and ".join(str(value.type) for value in inputs)
        raise DataError(f"{size} bytes, but raw data of the shape {types} takes {sum(sizes)}")
    check_size(max(sizes, default=0), MAX_SAMPLE_BYTES, "a sample")
    raw, offsets = read(), itertools.accumulate(sizes, initial=0)
    return [
        np.frombuffer(raw, value.dtype.numpy, math.prod(shape), offset).reshape(shape)
        for value, shape, offset in zip(inputs, shapes, offsets, strict=False)
    ]


def _shape(value: Value) -> Dims:
    shape = static_shape(value)
    if shape is None or value.dtype.is_opaque or not value.dtype.bits:
        raise DataError(f"raw data cannot give {value.name!r}, which is {value.type}; use .npz")
    return shape
