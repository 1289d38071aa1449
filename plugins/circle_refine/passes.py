"""The three ways to improve a layer: its scales, its integers and its bias."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from circle_core import Array
from circle_interpreter.api import one_blas_thread
from circle_quantization.api import Grid
from circle_quantize_weights.api import BLOCKS, rounding_errors

from .examples import Examples
from .layers import LayerWeights, QuantizedLayer
from .products import product
from .rounding import nearest, round_with_feedback
from .sweep import LayerRefinement

_SHRINKAGES = np.linspace(1, 0.5, 26, dtype=np.float32)
"""Times the scale that covers a channel."""
_LEAST_DAMPING = 0.05
"""With inputs / rows added, it is near the best for most layers of transformers and CNNs alike."""
_LIGHT_DAMPING, _AMPLE_ROWS_PER_INPUT = 0.002, 8
"""A layer with that many rows is also tried with hardly any damping."""


class ClipWeights(LayerRefinement):
    """Gives each channel or block of a filter the scale with the least error, though it may clip."""

    name = "clip_weights"

    def _propose(
        self, layer: QuantizedLayer, current: LayerWeights, fitting: Examples
    ) -> Iterator[LayerWeights]:
        exact, importance = fitting.exact, fitting.power
        if size := layer.qparam.block_size:
            blocks, importance = (
                each.reshape(-1, size, each.shape[2]) for each in (exact, importance)
            )
            grid = layer.grid(BLOCKS.best_grid(blocks, importance).scale)
        else:
            scale = np.array(layer.qparam.scale)
            errors = rounding_errors(exact, current.grid, _SHRINKAGES, importance)
            best = errors.reshape(len(_SHRINKAGES), len(scale), -1).sum(axis=2).argmin(axis=0)
            grid = layer.grid(scale * _SHRINKAGES[best])
        yield LayerWeights(nearest(exact, layer.encoding, grid), current.bias, grid)


class RoundingProblem(NamedTuple):
    """One layer, seen as `rows @ weights`. A convolution's rows are the patches of its input.

    Attributes:
        weights: The float model's, as [groups, inputs, outputs].
        grid: The levels that each weight may take. Its arrays broadcast against `weights`.
        rows: What the quantized layers before it give on the samples: [groups, rows, inputs].
            If the layer has a bias, that takes up the mean error, and the rows have no mean.
        residual: By how much `rows @ weights` misses the float model's result.
    """

    weights: Array
    grid: Grid
    rows: Array
    residual: Array


class RoundingMethod(LayerRefinement):
    """A way to choose each weight's level. Override `round`, and name the pass in `--passes`.

    It is asked about each layer in turn, beside the run's other methods, and the weights that do
    best on held-out samples stay.
    """

    after = ("clip_weights",)

    def round(self, problem: RoundingProblem) -> Iterable[Array]:
        """Any number of candidates, shaped like `problem.weights`. Each goes to its nearest levels."""
        raise NotImplementedError(f"{type(self).__name__} defines no `round`")

    def _propose(
        self, layer: QuantizedLayer, current: LayerWeights, fitting: Examples
    ) -> Iterator[LayerWeights]:
        grid = current.grid
        for matrix in self.round(RoundingProblem(fitting.exact, grid, fitting.rows, fitting.drift)):
            if np.shape(matrix) != fitting.exact.shape:
                raise ValueError(
                    f"`round` gave the shape {np.shape(matrix)}, not {fitting.exact.shape}"
                )
            rounded = LayerWeights(nearest(matrix, layer.encoding, grid), current.bias, grid)
            yield _without_mean_error(rounded, layer, fitting)


class GPTQ(RoundingMethod):
    """Rounds the weights of each layer so that their errors cancel on the inputs that it gets.

    The aim is the float model's result, from the inputs that the quantized layers before it give.
    So the weights also undo what they can of the error in those inputs.
    """

    name = "gptq"
    also_known_as = "QuantizeDequantizeWeightsWithGPTQPass"

    def round(self, problem: RoundingProblem) -> Iterator[Array]:
        weights, grid, rows, residual = problem
        gram = product(rows.swapaxes(1, 2), rows)
        pull = product(rows.swapaxes(1, 2), residual)
        if np.isfinite(gram).all() and np.isfinite(pull).all():
            for ridge in _ridges(gram.diagonal(axis1=1, axis2=2), rows.shape[1]):
                with one_blas_thread():
                    rounded = round_with_feedback(weights, gram, grid, pull, ridge)
                yield rounded


def _ridges(energies: Array, rows: int) -> Iterator[Array]:
    """What to add to the diagonal. The fewer rows for each input, the more of the rest is chance."""
    inputs, level = energies.shape[1], energies.mean(axis=1, keepdims=True)
    level = np.where(level > 0, level, 1)  # inputs that are always zero get plain rounding
    yield level * (_LEAST_DAMPING + inputs / rows)
    if rows >= _AMPLE_ROWS_PER_INPUT * inputs:
        yield level * _LIGHT_DAMPING


class CorrectBias(LayerRefinement):
    """Subtracts each channel's measured mean error from its bias. It adds no bias to a layer."""

    name = "correct_bias"
    after = ("clip_weights", "gptq")

    def _propose(
        self, layer: QuantizedLayer, current: LayerWeights, fitting: Examples
    ) -> Iterator[LayerWeights]:
        if layer.has_own_bias:
            yield _without_mean_error(current, layer, fitting)


def _without_mean_error(
    weights: LayerWeights, layer: QuantizedLayer, fitting: Examples
) -> LayerWeights:
    return (
        weights._replace(bias=fitting.best_bias(weights.matrix)) if layer.has_own_bias else weights
    )
