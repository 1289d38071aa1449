"""Arrays to stored bytes and back."""

from __future__ import annotations

import itertools
import math

import numpy as np

from .._errors import ModelError
from .types import Array, DType


def unpack(raw: Array, dtype: DType, shape: tuple[int, ...]) -> Array:
    """The first elements of `raw`, in that shape. It is a view unless elements are packed."""
    if dtype.bits >= 8:
        return np.ndarray(shape, dtype.numpy, raw.data)
    count = math.prod(shape)
    if dtype is DType.STRING:
        return _unpack_strings(raw, count).reshape(shape)
    raw = raw[: dtype.bytes_for(count)]
    # Shifting an element to the top of its byte and back extends its sign.
    to_top = np.arange(8 - dtype.bits, -1, -dtype.bits, dtype=np.uint8)
    elements: Array = (raw[:, None] << to_top).view(dtype.numpy) >> 8 - dtype.bits
    return elements.ravel()[:count].reshape(shape)


def pack(array: Array, dtype: DType) -> Array:
    """The bytes that a file stores for `array`."""
    if dtype is DType.STRING:
        return _pack_strings(array)
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if dtype.bits >= 8:
        return raw
    per_byte, mask = 8 // dtype.bits, (1 << dtype.bits) - 1
    packed = np.zeros(dtype.bytes_for(raw.size), np.uint8)
    for place in range(per_byte):
        elements = raw[place::per_byte]
        packed[: elements.size] |= (elements & mask) << place * dtype.bits
    return packed


def _unpack_strings(raw: Array, count: int) -> Array:
    if raw.size < 4 * (count + 2):
        raise ModelError(f"a string constant is too short for its {count} strings")
    offsets = raw[4 : 4 * (count + 2)].view("<i4").tolist()
    if offsets != sorted(offsets) or offsets[0] < 0:
        raise ModelError("the offsets of a string constant are damaged")
    return np.array([raw[start:end].tobytes() for start, end in itertools.pairwise(offsets)], "O")


def _pack_strings(array: Array) -> Array:
    strings = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
    offsets = itertools.accumulate(map(len, strings), initial=4 * (len(strings) + 2))
    header = np.array([len(strings), *offsets], "<i4").tobytes()
    return np.frombuffer(header + b"".join(strings), np.uint8)
