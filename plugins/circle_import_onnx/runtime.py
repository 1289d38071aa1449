"""How `--check` runs the ONNX file itself."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from circle_core import Array, Runtime


class OnnxRuntime(Runtime):
    title = "ONNX Runtime"
    package = "onnxruntime"
    suffixes = (".onnx",)

    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # its exceptions say the same
        # Its own rewrites change results: some quantize activations that the model leaves float.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def run(self, inputs: Sequence[Array]) -> Sequence[Array]:
        names = (port.name for port in self._session.get_inputs())
        outputs: Sequence[Array] = self._session.run(None, dict(zip(names, inputs, strict=True)))
        return outputs
