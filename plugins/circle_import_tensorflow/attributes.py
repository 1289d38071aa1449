"""A node's attributes as Python's and numpy's values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from circle_core import Array, ModelError, Shape
from circle_importing.api import files

from .schema import REFERENCE, TYPE_NAMES

_NUMPY_NAMES = {"float": "float32", "double": "float64", "half": "float16"}
_ELEMENT_FIELDS = {
    **dict.fromkeys(["int32", "int16", "int8", "uint16", "uint8"], "int_val"),
    **{name: f"{name}_val" for name in ("int64", "uint32", "uint64", "bool")},
    **{numpy_name: f"{name}_val" for name, numpy_name in _NUMPY_NAMES.items()},
}
RESULT_TYPES = "dtype", "DstT", "out_type", "output_type"
"""The attributes that state the type of a node's result."""
_HINTS = "N", "use_cudnn_on_gpu", "grad_a", "grad_b", "grad_x", "grad_y"
"""The number of the inputs, and hints for GPUs and for training."""


class Attributes(Mapping[str, Any]):
    """It lists those that a converter must understand, and decodes each only if it is read."""

    def __init__(self, node: Any) -> None:
        self._node, self._stored = node.name, {entry.key: entry.value for entry in node.attr}
        self._listed = [key for key, value in self._stored.items() if _matters(key, value)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __getitem__(self, key: str) -> Any:
        value = self._stored[key]
        kind = value.WhichOneof("value")
        if kind == "list":
            lists = value.list.ListFields()
            return [self._decoded(field.name, item) for field, items in lists for item in items]
        return kind and self._decoded(kind, getattr(value, kind))

    def _decoded(self, kind: str, stored: Any) -> Any:
        decoders: dict[str, Callable[[Any], Any]] = {
            "s": lambda raw: raw.decode(errors="replace"),
            "type": _numpy_type,
            "shape": _shape,
            "tensor": self._array,
        }
        return decoders[kind](stored) if kind in decoders else stored

    def _array(self, tensor: Any) -> Array:
        dtype, shape = _numpy_type(tensor.dtype), tuple(dim.size for dim in tensor.tensor_shape.dim)
        files.checked_shape(self._node, shape, dtype.itemsize)
        count = math.prod(shape)
        if content := tensor.tensor_content:
            if len(content) != count * dtype.itemsize:
                raise ModelError(f"it has {len(content)} bytes for {count} elements of {dtype}")
            return np.frombuffer(content, dtype).reshape(shape)
        listed = np.array(getattr(tensor, _ELEMENT_FIELDS[dtype.name]) or [0])
        if listed.size > max(count, 1):
            raise ModelError(f"it lists {listed.size} elements for a tensor of {count}")
        elements = listed.astype(np.uint16).view(dtype) if dtype == np.float16 else listed
        # A short list goes on with its last element.
        filled = np.full(count, elements[-1], dtype)
        filled[: elements.size] = elements[:count]
        return filled.reshape(shape)


def _matters(key: str, value: Any) -> bool:
    is_type = value.WhichOneof("value") == "type" or bool(value.list.type)
    is_hint = key.startswith("_") or key in _HINTS
    return key in (*RESULT_TYPES, "index_type") or not (is_type or is_hint)


def _numpy_type(number: int) -> np.dtype[Any]:
    name = dict(enumerate(TYPE_NAMES)).get(number % REFERENCE, f"type number {number}")
    name = _NUMPY_NAMES.get(name, name)
    if name not in _ELEMENT_FIELDS:
        raise ModelError(f"there is no translation of tensors of {name}")
    return np.dtype(name)


def _shape(shape: Any) -> Shape | None:
    dims = tuple(None if dim.size == -1 else dim.size for dim in shape.dim)
    return None if shape.unknown_rank else dims
