"""How a file is run on LiteRT, and on the last release of TensorFlow Lite's own runtime."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

import numpy as np

from circle_core import Array, Runtime


class LiteRT(Runtime):
    title = "LiteRT's built-in kernels"
    package = "ai_edge_litert"
    resolver = "BUILTIN_WITHOUT_DEFAULT_DELEGATES"

    def __init__(self, path: Path) -> None:
        library = import_module(f"{self.package}.interpreter")
        self._interpreter = library.Interpreter(
            str(path), experimental_op_resolver_type=library.OpResolverType[self.resolver]
        )
        self._is_allocated = False
        # Each signature's runner would list all signatures again, which is quadratic.
        if listing := getattr(self._interpreter, "_get_full_signature_list", None):
            signatures = listing()
            self._interpreter._get_full_signature_list = lambda: signatures

    def run(self, inputs: Sequence[Array]) -> list[Array]:
        interpreter = self._interpreter
        feeds = list(zip(interpreter.get_input_details(), inputs, strict=True))
        for detail, array in feeds:
            if tuple(detail["shape"]) != array.shape:
                interpreter.resize_tensor_input(detail["index"], array.shape)
                self._is_allocated = False
        if not self._is_allocated:  # it would reset the variables
            interpreter.allocate_tensors()
            self._is_allocated = True
        for detail, array in feeds:
            interpreter.set_tensor(detail["index"], np.array(array, order="C"))
        interpreter.invoke()
        return [interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()]

    def run_signature(self, key: str, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        arrays = {name: np.array(array, order="C") for name, array in inputs.items()}
        outputs: Mapping[str, Array] = self._interpreter.get_signature_runner(key)(**arrays)
        return outputs


class LiteRTWithXnnpack(LiteRT):
    title = "LiteRT with XNNPACK"
    resolver = "AUTO"


class TensorFlowLite(LiteRT):
    title = "TensorFlow Lite's built-in kernels"
    package = "tflite_runtime"
