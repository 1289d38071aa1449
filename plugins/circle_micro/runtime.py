"""Runs a file on TFLite Micro's Python build."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from circle_core import Array, Runtime, load

# Beyond room for every tensor at once: the interpreter's own records and the kernels' scratch.
_SPARE_BYTES = 16 << 20


class MicroRuntime(Runtime):
    title = "TFLite Micro"
    package = "tflite_micro"

    def __init__(self, path: Path) -> None:
        from tflite_micro import runtime

        module = load(path)
        values = [value for graph in module.graphs for value in graph.values()]
        tensor_bytes = sum(value.dtype.bytes_for(value.size) for value in values if value.is_static)
        self._outputs = range(len(module.main.outputs))
        self._interpreter = runtime.Interpreter.from_file(
            str(path), arena_size=tensor_bytes + _SPARE_BYTES
        )

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        for index, array in enumerate(inputs):
            self._interpreter.set_input(array, index)
        self._interpreter.invoke()
        return [np.array(self._interpreter.get_output(index)) for index in self._outputs]
