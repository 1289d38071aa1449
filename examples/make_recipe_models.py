"""Writes a small model of each kind that docs/recipes.md deals with, and data for it.

Usage: python examples/make_recipe_models.py [FOLDER]

The weights are random. The pictures and recordings need the extras `images` and `audio`.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from flatbuffers import flexbuffers

from circle_core import Array, Builder, DType, Module, Signature, TensorType, Value, ops, save
from circle_core.testing import f32, i32, randn, trace

RELU = ops.Activation.RELU


def model(body: Callable[..., Value | list[Value]], **inputs: TensorType) -> Module:
    graph = trace(body, *inputs.values())
    for value, name in zip(graph.inputs, inputs, strict=True):
        value.name = name
    assert graph.module is not None
    return graph.module


def weights(*shape: int, seed: int = 0) -> Array:
    return randn(*shape, seed=seed) / np.float32(np.sqrt(np.prod(shape[1:])))


def dense(g: Builder, x: Value, outputs: int, name: str = "") -> Value:
    matrix = weights(outputs, x.static_shape[-1])
    return g.fully_connected(x, matrix, randn(outputs) / 10, name=name)


def wake_word() -> Module:
    """Takes one frame at a time, and keeps the 15 before it in a resource variable."""

    def variable(g: Builder) -> Value:
        return g.var_handle(shared_name="frames", types=[TensorType(DType.RESOURCE, ())])

    def start(g: Builder) -> list[Value]:
        g.assign_variable(variable(g), np.zeros((15, 40), np.float32))
        return []

    def step(g: Builder, frame: Value) -> Value:
        g.call_once(init_subgraph_index=1)
        past = variable(g)
        window = g.concatenation(g.read_variable(past, types=[f32(15, 40)]), frame, axis=0)
        g.assign_variable(past, g.slice(window, [1, 0], [15, 40]))
        return g.fully_connected(g.reshape(window, [1, 640]), np.abs(weights(12, 640)), None)

    module = model(step, frame=f32(1, 40))
    module.add(trace(start))
    return module


def decoder() -> Module:
    """Attends to a cache of keys, which the application hands from each call to the next."""

    def step(g: Builder, token: Value, cache: Value, position: Value) -> list[Value]:
        key = dense(g, token, 32)
        keys = g.dynamic_update_slice(cache, key, position, name="present_keys")
        return [g.batch_matmul(key, keys, adj_y=True, name="scores"), keys]

    return model(step, token=f32(1, 64), past_keys=f32(16, 32), position=i32(2))


def lstm(units: int = 32, features: int = 12) -> Module:
    """A fused UnidirectionalSequenceLSTM over ten steps, as Keras exports it."""

    def body(g: Builder, steps: Value) -> Value:
        gates = range(4)
        states = g.unidirectional_sequence_lstm(
            steps,
            *(weights(units, features, seed=gate) for gate in gates),
            *(weights(units, units, seed=gate) for gate in gates),
            *[None] * 3,  # peepholes
            *(randn(units, seed=gate) / 10 for gate in gates),
            *[None] * 2,  # projection
            *(Value(DType.FLOAT32, (1, units), name, is_variable=True) for name in "hc"),
            *[None] * 4,  # layer norms
            cell_activation=ops.Activation.TANH,
        )
        return dense(g, g.reshape(states, [1, 10 * units]), 5)

    return model(body, steps=f32(1, 10, features))


def autoencoder() -> Module:
    """The signatures `encode` and `decode`, and `reconstruct`, which shares the weights of both."""
    module = model(lambda g, x: dense(g, x, 24), x=f32(1, 256))
    module.add(model(lambda g, z: dense(g, z, 256), z=f32(1, 24)).main)
    module.add(model(lambda g, x: dense(g, g.relu(dense(g, x, 24)), 256), x=f32(1, 256)).main)
    for index, key in enumerate(["encode", "decode", "reconstruct"]):
        alias = module.graphs[index].inputs[0].name
        module.signatures.append(Signature(key, index, {alias: 0}, {"y": 0}))
    return module


def detector(**options: float) -> Module:
    """An SSD with one anchor for each of 4 by 4 cells, and TFLite's post-processing."""
    centres = (np.arange(4) + 0.5) / 4
    anchors = np.array([[y, x, 0.3, 0.3] for y in centres for x in centres], np.float32)
    settings = {
        "num_classes": 2, "max_detections": 5, "max_classes_per_detection": 1,
        "nms_score_threshold": 0.1, "nms_iou_threshold": 0.5,
        "y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0,
    }  # fmt: skip

    def body(g: Builder, image: Value) -> list[Value]:
        cells = g.conv2d(
            image, weights(32, 8, 8, 3), np.zeros(32), stride_h=8, stride_w=8, activation=RELU
        )
        boxes, logits = (
            g.reshape(g.conv2d(cells, weights(size, 1, 1, 32), np.zeros(size)), [1, 16, size])
            for size in (4, 3)
        )
        last = g.node(
            ops.Custom,
            *(boxes, g.logistic(logits), anchors),
            custom_code="TFLite_Detection_PostProcess",
            custom_options=bytes(flexbuffers.Dumps(settings | options)),
            types=[f32(1, 5, 4), f32(1, 5), f32(1, 5), f32(1)],
        )
        return list(last.results)

    return model(body, image=f32(1, 32, 32, 3))


def trained() -> Module:
    """A layer as quantization-aware training leaves it: all its tensors pass through FakeQuant."""

    def body(g: Builder, x: Value) -> Value:
        matrix = g.fake_quant(weights(32, 64), min=-0.5, max=0.5, num_bits=8)
        y = g.fully_connected(g.fake_quant(x, min=-4, max=4, num_bits=8), matrix, randn(32) / 10)
        return g.fake_quant(y, min=0, max=6, num_bits=8)

    return model(body, x=f32(1, 64))


def sentiment() -> Module:
    """Takes word numbers as floats, as a Keras Embedding does by default."""

    def body(g: Builder, words: Value) -> Value:
        rows = g.gather(randn(1000, 16), g.cast(words, dtype=DType.INT32))
        return dense(g, g.mean(rows, [1]), 2)

    return model(body, words=f32(1, 12))


def sound() -> Module:
    """Computes the spectrum of 256 samples itself, and classifies that."""

    def body(g: Builder, wave: Value) -> Value:
        spectrum = g.rfft2d(wave, [1, 256], types=[TensorType(DType.COMPLEX64, (1, 129))])
        return dense(g, g.complex_abs(spectrum, types=[f32(1, 129)]), 16)

    return model(body, wave=f32(1, 256))


def write_data(folder: Path) -> None:
    import soundfile
    from PIL import Image

    rng = np.random.default_rng(0)
    for day in ("monday", "tuesday"):
        np.save(folder / f"{day}.npy", rng.uniform(0, 1, (60, 1, 40)))
    rows = np.arange(16)
    caches = randn(16, 32) * (rows[:, None, None] > rows[:, None])
    positions = np.stack([rows, 0 * rows], 1)
    np.savez(folder / "tokens.npz", token=randn(16, 1, 64), past_keys=caches, position=positions)
    np.savetxt(folder / "sensors.csv", randn(1000, 12), delimiter=",")
    np.save(folder / "x.npy", randn(32, 256))
    np.save(folder / "z.npy", randn(32, 24))
    np.save(folder / "words.npy", rng.integers(0, 1000, (32, 12)))
    for kind in ("photos", "recordings"):
        (folder / kind).mkdir(exist_ok=True)
    for number in range(8):
        picture = Image.fromarray(rng.integers(0, 256, (6, 8, 3), np.uint8)).resize((64, 48))
        picture.save(folder / "photos" / f"{number}.jpg")
        soundfile.write(folder / "recordings" / f"{number}.wav", rng.normal(0, 0.2, 1024), 16000)


def main(folder: Path) -> None:
    for make in (wake_word, decoder, lstm, autoencoder, detector, trained, sentiment, sound):
        save(make(), folder / f"{make.__name__}.tflite")
    write_data(folder)


if __name__ == "__main__":
    main(Path(*sys.argv[1:]))
