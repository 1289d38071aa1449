"""The elements of constants that are spelled out as numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import ModelError
from ..._ir.packing import pack
from ..._ir.types import DType, TensorType, shape_text
from ..._ir.value import Value
from ..._limits import MAX_RANK
from .literals import LiteralParser, literal

_SPELLED_OUT = 64
"""Longer constants are written as their bytes, which is three times shorter and far quicker."""


def _is_numeric(dtype: DType) -> bool:
    return dtype.is_float or dtype.is_integer or dtype is DType.BOOL


def spelled_out(value: Value) -> str | None:
    """None unless the numbers are few, and give the very same bytes again."""
    assert value._storage is not None
    if not (value.is_constant and _is_numeric(value.dtype) and value.size <= _SPELLED_OUT):
        return None
    text = literal(value.data.tolist() if value.size else [])
    again = packed(read_elements(LiteralParser(text)), value.type)
    return text if again == value._storage.read().tobytes() else None


def read_elements(parser: LiteralParser, depth: int = 0) -> Any:
    """A number, a truth value, or nested lists of them."""
    if parser.next.text == "[" and depth < MAX_RANK:
        return parser.listed("[]", lambda: read_elements(parser, depth + 1))
    return parser.literal(False) if parser.next.kind == "word" else parser.number()


def as_array(elements: Any) -> np.ndarray[Any, Any]:
    """Of Python's own numbers, so that no integer loses a digit."""
    array = np.array(elements, object)
    if any(isinstance(element, list) for element in array.flat):
        raise ModelError("its lists differ in length")
    return array


def packed(elements: Any, wanted: TensorType) -> bytes:
    """The stored bytes. The elements are nested as the shape says, or all in one list."""
    dtype, array = wanted.dtype, as_array(elements)
    if not _is_numeric(dtype):
        raise ModelError(f'elements of {dtype} are written as base64"..."')
    count = Value(*wanted).size if None not in wanted.shape else None
    if array.shape not in (wanted.shape, (count,)):
        raise ModelError(f"elements of the shape {shape_text(array.shape)} don't fit {wanted}")
    if not dtype.is_float:
        low, high = dtype.limits if dtype.is_integer else (0, 1)
        for element in array.flat:
            if isinstance(element, float) or not low <= element <= high:
                raise ModelError(f"{element} is no {dtype}")
    with np.errstate(over="raise"):
        return pack(
            array.astype(np.float64 if dtype.is_float else object).astype(dtype.numpy), dtype
        ).tobytes()
