"""What a layer's weights are fitted to and judged by: some of its rows, in both models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from circle_core import Array, ops
from circle_interpreter.api import in_parallel

from .layers import LayerWeights, MatrixView, QuantizedLayer
from .products import product

_ROWS_PER_INPUT, _MIN_ROWS, _MAX_ROWS = 32, 1 << 11, 1 << 14
"""How many of a layer's rows are drawn. More hardly change the result."""
_MAX_GROUPED_ELEMENTS = 1 << 23
"""A depthwise layer's rows hold each element many times, and it has few weights to fit."""
_MOST_DRIFT = 5
"""Times its channel's mean size. Making up for an outlier token's drift would harm all others."""
_CUT_OFF = np.float32(0.01)
"""What a result counts for that the activation cuts off. It settles a channel that has no others."""


class FloatLayer(MatrixView):
    """A layer of the float model, with its numbers at hand.

    Attributes:
        clamp: The bounds of the fused activation, beyond which an error does no harm.
    """

    def __init__(self, node: ops.Linear) -> None:
        super().__init__(node)
        self.exact_matrix, self.exact_bias = self.matrix(), self.bias()
        self.clamp = ops.CLAMPS.get(node.options.get("activation", ops.Activation.NONE))


class Examples:
    """What a layer gets from the quantized layers before it, and what the float model gives there.

    Args:
        inputs: For each batch of samples, the layer's input in the float and the quantized model.

    Attributes:
        rows: Less their `mean`, if the layer has a bias to take up a mean error.
        drift: By how much the float weights miss the float model's result on these rows.
    """

    def __init__(
        self, original: FloatLayer, layer: QuantizedLayer, inputs: Sequence[tuple[Array, Array]]
    ) -> None:
        self._original = original
        count = math.ceil(_rows_wanted(original.exact_matrix) / len(inputs))

        def draw(batch: int) -> tuple[Array, Array]:
            exact, noisy = inputs[batch]
            rows = layer.rows(noisy, count, seed=batch)
            return rows, (original.rows(exact, count, seed=batch) - rows) @ original.exact_matrix

        drawn = zip(*in_parallel(draw, range(len(inputs))), strict=True)
        self.rows, self.drift = (np.concatenate(pieces, axis=1) for pieces in drawn)
        limit = _MOST_DRIFT * np.abs(self.drift).mean(axis=1, keepdims=True)
        self.drift.clip(-limit, limit, out=self.drift)
        self.mean = self.rows.mean(axis=1, keepdims=True) * layer.has_own_bias
        self.rows -= self.mean

    @property
    def exact(self) -> Array:
        """The float model's matrix."""
        return self._original.exact_matrix

    @property
    def power(self) -> Array:
        """The mean square of each input: [groups, inputs, 1]."""
        variance = np.einsum("gri,gri->gi", self.rows, self.rows) / self.rows.shape[1]
        return np.asarray(variance[..., None] + np.square(self.mean).swapaxes(1, 2))

    def error(self, weights: LayerWeights) -> float:
        """The mean squared error of the layer's result."""
        errors = self._results(
            weights.matrix - self.exact, weights.bias - self._original.exact_bias
        )
        errors -= self.drift
        if clamp := self._original.clamp:
            errors += self._targets
            errors.clip(*clamp, out=errors)
            errors -= self._targets.clip(*clamp)
        return float(np.square(errors, out=errors).mean())

    def best_bias(self, matrix: Array) -> Array:
        """The one that leaves no mean error in the results that count."""
        mean_inputs, mean_drift = self._means
        mean_error = (mean_inputs * (matrix - self.exact)).sum(axis=1, keepdims=True) - mean_drift
        return np.asarray(self._original.exact_bias - mean_error)

    def _results(self, matrix: Array, bias: Array) -> Array:
        results = product(self.rows, matrix)
        results += product(self.mean, matrix) + bias
        return results

    @cached_property
    def _targets(self) -> Array:
        return np.asarray(self._results(self.exact, self._original.exact_bias) + self.drift)

    @cached_property
    def _means(self) -> tuple[Array, Array]:
        """Of the inputs and the drift, for each output, over the rows that it isn't cut off in."""
        mean_inputs = self.mean.swapaxes(1, 2)
        if not (clamp := self._original.clamp):
            return mean_inputs, self.drift.mean(axis=1, keepdims=True)
        shares = np.where(self._targets.clip(*clamp) == self._targets, 1, _CUT_OFF)
        shares /= shares.sum(axis=1, keepdims=True)
        return (
            mean_inputs + product(self.rows.swapaxes(1, 2), shares),
            (shares * self.drift).sum(axis=1, keepdims=True),
        )


def _rows_wanted(matrix: Array) -> int:
    groups, inputs, _ = matrix.shape
    rows = min(max(_ROWS_PER_INPUT * inputs, _MIN_ROWS), _MAX_ROWS)
    return int(rows if groups == 1 else min(rows, _MAX_GROUPED_ELEMENTS // (groups * inputs) + 1))
