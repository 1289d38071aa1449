"""Writes a small image classifier as an exporter leaves it, and some images for it.

Usage: python examples/make_model.py [FOLDER]    writes model.tflite and samples.npz
"""

from __future__ import annotations

import sys
from pathlib import Path

import numpy as np

from circle_core import Array, Builder, Value, ops, save
from circle_core.testing import f32, trace

SIZE, CLASSES, SAMPLES = 32, 10, 64
rng = np.random.default_rng(0)


def random_filter(*shape: int) -> Array:
    return rng.normal(0, np.sqrt(2 / np.prod(shape[1:])), shape)


def block(g: Builder, x: Value, channels: int, name: str) -> Value:
    """Convolution, batch norm and ReLU in NCHW, with transposes around the convolution."""
    y = g.transpose(g.pad(x, [[0, 0], [0, 0], [1, 1], [1, 1]]), [0, 2, 3, 1])
    weights = random_filter(channels, 3, 3, x.static_shape[1])
    y = g.conv2d(y, weights, np.zeros(channels), padding=ops.Padding.VALID)
    y = g.mul(g.transpose(y, [0, 3, 1, 2]), rng.uniform(0.5, 1.5, (channels, 1, 1)))
    return g.relu(g.add(y, rng.normal(0, 0.1, (channels, 1, 1))), name=name)


def classifier(g: Builder, image: Value) -> Value:
    x = block(g, g.transpose(image, [0, 3, 1, 2]), 16, "block1")
    x = block(g, g.add(x, block(g, x, 16, "block2")), 32, "block3")
    features = g.reshape(g.mean(x, [2, 3], keep_dims=True), [1, 32])
    return g.fully_connected(features, random_filter(CLASSES, 32), np.zeros(CLASSES), name="logits")


def main(folder: Path) -> None:
    module = trace(classifier, f32(1, SIZE, SIZE, 3)).module
    assert module is not None
    save(module, folder / "model.tflite")
    tints = rng.uniform(-1, 1, (SAMPLES, 1, 1, 3))
    images = tints + rng.normal(0, 0.3, (SAMPLES, SIZE, SIZE, 3))
    np.savez(folder / "samples.npz", input_0=images.astype(np.float32))


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
