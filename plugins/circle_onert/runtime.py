"""Runs a file on onert's CPU backend."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from circle_core import Array, Runtime


class OnertRuntime(Runtime):
    """It uses the native session, since the Python one around it cannot take quantized inputs."""

    title = "onert"
    package = "onert"
    suffixes = (".circle", ".tflite")

    def __init__(self, path: Path) -> None:
        from onert.native import libnnfw_api_pybind as nnfw

        self._session = nnfw.infer.nnfw_session(str(path), "cpu")
        self._session.set_prepare_config(nnfw.prepare_config.ENABLE_INTERNAL_OUTPUT_ALLOC)
        self._is_prepared = False

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        session = self._session
        arrays = [np.array(array, order="C") for array in inputs]
        for index, array in enumerate(arrays):
            info = session.input_tensorinfo(index)
            if tuple(info.dims) != array.shape:
                info.dims = list(array.shape)
                session.set_input_tensorinfo(index, info)
        if not self._is_prepared:
            session.prepare()
            self._is_prepared = True
        for index, array in enumerate(arrays):
            session.set_input(index, array)
        session.run()
        return [np.array(session.get_output(index)) for index in range(session.output_size())]
