"""The constants of a model, in its file or in others beside it."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from circle_core import Array, Context, ModelError
from circle_importing.api import files


def numpy_type(code: int) -> np.dtype[Any]:
    try:
        return np.dtype(onnx.helper.tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise ModelError(f"ONNX has no element type {code}") from None


class Tensors:
    """Decodes them. External data is mapped, and so costs no memory until it is used."""

    def __init__(self, model: Path, context: Context) -> None:
        self._model, self._context = model, context
        self._mapped: dict[str, Array] = {}

    def array(self, tensor: onnx.TensorProto) -> Array:
        dtype, shape = numpy_type(tensor.data_type), tuple(tensor.dims)
        files.checked_shape(tensor.name, shape, dtype.itemsize)
        try:
            if tensor.data_location == tensor.EXTERNAL:
                raw = self._external_bytes(tensor)
                if dtype.kind in "biuf":
                    return raw[: math.prod(shape) * dtype.itemsize].view(dtype).reshape(shape)
                tensor.raw_data, tensor.data_location = raw.tobytes(), tensor.DEFAULT
            return onnx.numpy_helper.to_array(tensor)
        except (ValueError, TypeError) as error:
            raise ModelError(
                f"the constant {tensor.name!r} is damaged or cut short: {error}"
            ) from error

    def dense(self, sparse: onnx.SparseTensorProto) -> Array:
        values, indices = self.array(sparse.values), self.array(sparse.indices)
        shape, name = tuple(sparse.dims), sparse.values.name
        files.checked_shape(name, shape, values.itemsize)
        array = np.zeros(shape, values.dtype)
        try:
            np.put(
                array,
                np.ravel_multi_index(indices.T, shape) if indices.ndim > 1 else indices,
                values,
            )
        except (IndexError, ValueError, TypeError) as error:
            raise ModelError(f"the sparse constant {name!r} is damaged: {error}") from error
        return array

    def _external_bytes(self, tensor: onnx.TensorProto) -> Array:
        facts = {entry.key: entry.value for entry in tensor.external_data}
        location, offset = facts.get("location", ""), int(facts.get("offset", 0))
        if location not in self._mapped:
            self._mapped[location] = self._map(location)
        if offset < 0:
            raise ValueError("its offset is negative")
        return self._mapped[location][offset:][
            : int(facts["length"]) if "length" in facts else None
        ]

    def _map(self, location: str) -> Array:
        # Download caches link both the model and its data to files of one other folder.
        homes = self._model.parent.resolve(), self._model.resolve().parent
        try:
            path = (self._model.parent / location).resolve()
            if not any(map(path.is_relative_to, homes)):
                raise ModelError(f"its weights are in {location!r}, outside the model's folder")
            if not path.is_file():
                raise ModelError(
                    f"its weights are in the file {location!r}, which is not beside it"
                )
            self._context.files.add_input(path, "the model's weights")
            report = self._context.report
            report.facts.setdefault("weight_files", []).append(str(path))
            report.bytes_before = (report.bytes_before or 0) + path.stat().st_size
            return np.asarray(np.memmap(path, np.uint8, "r"))
        except (OSError, RuntimeError) as error:
            raise ModelError(f"cannot read its weights from {location!r}: {error}") from error
