"""Writes a small image classifier as PyTorch would export it, and some pictures for it.

Usage: python examples/make_onnx_model.py [FOLDER]    writes model.onnx and pictures/
It needs the extras `onnx` and `images`.
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np
import onnx
from PIL import Image

SIZE, PICTURES = 32, 32
MODEL = """
<ir_version: 8, opset_import: ["": 17]>
classifier (float[1, 3, 32, 32] image) => (float[1, 10] logits) {
    conv1 = Conv <pads = [1, 1, 1, 1]> (image, filter1)
    block1 = Relu (conv1)
    pooled = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (block1)
    conv2 = Conv <pads = [1, 1, 1, 1]> (pooled, filter2)
    sum = Add (pooled, conv2)
    block2 = Relu (sum)
    means = GlobalAveragePool (block2)
    features = Flatten (means)
    logits = Gemm <transB = 1> (features, head)
}
"""
WEIGHTS = {"filter1": (16, 3, 3, 3), "filter2": (16, 16, 3, 3), "head": (10, 16)}


def main(folder: Path) -> None:
    rng, model = np.random.default_rng(0), onnx.parser.parse_model(MODEL)
    for name, shape in WEIGHTS.items():
        weights = rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, name))
    onnx.save(model, folder / "model.onnx")
    (folder / "pictures").mkdir(exist_ok=True)
    for number in range(PICTURES):
        pixels = rng.uniform(60, 200, 3) + rng.uniform(-50, 50, (SIZE, SIZE, 3))
        Image.fromarray(pixels.astype(np.uint8)).save(folder / "pictures" / f"{number:02}.png")


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
