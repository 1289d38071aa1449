"""The samples of ONE's commands: the names of their formats, and the random ones."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from circle_core import MAX_COMPUTED_BYTES, Array, Graph, ModelError, Value

DATA_FORMATS = {
    "h5": "h5", "hdf5": "h5", "list": "list", "filelist": "list", "dir": "dir", "directory": "dir",
}  # fmt: skip
"""ONE's names for the values of `--data-format`."""

_RANDOM_SAMPLES = 3
"""As many as ONE draws."""
_RANDOM_SEED = 5489
"""The default of std::mt19937, which ONE draws from. Numpy's `RandomState` has the same stream."""


def sample_shape(value: Value) -> list[int]:
    """ONE takes each unknown dimension of an input for 1."""
    return [1 if dim is None else dim for dim in value.shape]


def random_samples(graph: Graph) -> Iterator[list[Array]]:
    """The samples that ONE draws when it is given none. Floats lie in [-5, 5), and integers in [0, 100]."""
    generator = np.random.RandomState(_RANDOM_SEED)

    def draw(value: Value) -> Array:
        shape, dtype = sample_shape(value), value.dtype.numpy
        if 8 * math.prod(shape) > MAX_COMPUTED_BYTES:
            raise ModelError(f"the input {value.name!r} is {value.type}, too large for random data")
        bits = np.asarray(generator.randint(0, 2**32, shape, np.uint32))
        if dtype.kind == "f":
            return np.asarray(bits.astype(np.float32) / np.float32(2**32) * 10 - 5, dtype)
        bound = 2 if dtype.kind == "b" else 101
        return np.asarray(bits.astype(np.int64) * bound >> 32, dtype)

    for _ in range(_RANDOM_SAMPLES):
        yield list(map(draw, graph.inputs))
