"""Element types and shapes."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]
Dim = int | None
"""A dimension; None if it is known only at run time."""
Shape = tuple[Dim, ...]


class Choice(enum.Enum):
    """An enumeration whose values are the codes that a file stores."""

    __hash__ = object.__hash__  # members are singletons, and Enum's own hash is slow

    def __repr__(self) -> str:
        return self.name


class DType(Choice):
    """The type of a tensor's elements."""

    label: str
    """The short name of the text form."""
    bits: int
    """The stored width of an element, or 0 if it has none."""
    is_opaque: bool
    """Whether numpy has no type that holds its elements."""
    is_float: bool
    """Whether it is a real floating-point type that numpy has."""
    is_integer: bool
    """Whether it is an integer type, signed or not."""
    _numpy: np.dtype[Any] | None

    FLOAT32 = 0, "f32", 32, "<f4"
    FLOAT16 = 1, "f16", 16, "<f2"
    INT32 = 2, "i32", 32, "<i4"
    UINT8 = 3, "u8", 8, "u1"
    INT64 = 4, "i64", 64, "<i8"
    STRING = 5, "string", 0, "O"
    BOOL = 6, "bool", 8, "?"
    INT16 = 7, "i16", 16, "<i2"
    COMPLEX64 = 8, "c64", 64, "<c8"
    INT8 = 9, "i8", 8, "i1"
    FLOAT64 = 10, "f64", 64, "<f8"
    COMPLEX128 = 11, "c128", 128, "<c16"
    UINT64 = 12, "u64", 64, "<u8"
    RESOURCE = 13, "resource"
    VARIANT = 14, "variant"
    UINT32 = 15, "u32", 32, "<u4"
    UINT16 = 16, "u16", 16, "<u2"
    INT4 = 17, "i4", 4, "i1"
    BFLOAT16 = 18, "bf16", 16
    INT2 = 19, "i2", 2, "i1"
    FLOAT8_E4M3FN = 21, "f8e4m3fn", 8
    FLOAT8_E5M2 = 22, "f8e5m2", 8
    UINT4 = -1, "u4", 4, "u1"
    GGML_Q4_0 = -2, "ggml_q4_0"
    GGML_Q4_1 = -3, "ggml_q4_1"
    GGML_Q8_0 = -4, "ggml_q8_0"
    GGML_Q8_1 = -5, "ggml_q8_1"
    MXFP4 = -6, "mxfp4"
    MXINT8 = -7, "mxint8"

    def __new__(cls, code: int, label: str = "", bits: int = 0, numpy: str = "") -> DType:
        member = object.__new__(cls)
        member._value_, member.label, member.bits = code, label, bits
        member._numpy = np.dtype(numpy) if numpy else None
        kind = np.dtype(numpy).kind if numpy else None
        member.is_opaque, member.is_float = kind is None, kind == "f"
        member.is_integer = kind in ("i", "u")
        return member

    def __str__(self) -> str:
        return self.name.lower()

    @staticmethod
    def of(dtype: np.dtype[Any]) -> DType:
        """The type that stores a numpy type."""
        return DType.STRING if dtype.kind in "OSU" else _BY_NUMPY[dtype]

    @property
    def numpy(self) -> np.dtype[Any]:
        """The type of its arrays. Elements narrower than a byte are widened to one."""
        if self._numpy is None:
            raise TypeError(f"numpy has no type for {self}")
        return self._numpy

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        lowest = -(1 << self.bits - 1) if self.numpy.kind == "i" else 0
        return lowest, lowest + (1 << self.bits) - 1

    def bytes_for(self, count: int) -> int:
        """The stored size of `count` elements."""
        return (count * self.bits + 7) // 8


_BY_NUMPY = {dtype.numpy: dtype for dtype in DType if dtype.bits >= 8 and not dtype.is_opaque}


class TensorType(NamedTuple):
    """An element type with a shape. It prints as `f32[?,8]`."""

    dtype: DType
    shape: Shape

    def __str__(self) -> str:
        return self.dtype.label + shape_text(self.shape)


def shape_text(shape: Shape) -> str:
    """A shape as it is printed, such as `[?,8]`."""
    return f"[{','.join('?' if dim is None else str(dim) for dim in shape)}]"


def shape_signature(shape: Sequence[Dim]) -> tuple[int, ...]:
    """A shape with -1 for each unknown dimension, as files, a Reshape and a Slice write it."""
    return tuple(-1 if dim is None else dim for dim in shape)


def with_ones(shape: Shape) -> tuple[int, ...]:
    """What a file gives runtimes to allocate for a shape, unless it has a better stand-in."""
    return tuple(1 if dim is None else dim for dim in shape)
