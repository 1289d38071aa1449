"""The three ways to improve a layer: its scales, its integers and its bias."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from circle_core import Array

from .layers import QuantizedLayer, Weights
from .rounding import nearest, round_with_feedback
from .sweep import Examples, LayerRefinement

_SHRINKAGES = np.linspace(1, 0.5, 26)
_DAMPINGS = 0.001, 0.01, 0.1, 1.0


class ClipWeights(LayerRefinement):
    """Gives each channel of a filter the scale with the least error, though that may clip weights."""

    name = "clip_weights"

    def propose(self, layer: QuantizedLayer, exact: Array, fitting: Examples) -> Iterator[Weights]:
        importance = np.square(fitting.rows).mean(axis=1, keepdims=True)
        scale = np.array(layer.qparam.scale)

        def error(factor: float) -> Array:
            grid = layer.grid(layer.qparam.replace(scale=scale * factor))
            squares = importance @ np.square(nearest(exact, layer.encoding, grid) - exact)
            return np.asarray(squares.reshape(len(scale), -1).sum(axis=1))

        factors = _SHRINKAGES[np.argmin(list(map(error, _SHRINKAGES)), axis=0)]
        grid = layer.grid(layer.qparam.replace(scale=scale * factors))
        yield Weights(nearest(exact, layer.encoding, grid), layer.bias(), grid)


class GPTQ(LayerRefinement):
    """Rounds the weights of each layer so that their errors cancel on the inputs that it gets.

    The aim is the float model's result, from the inputs that the quantized layers before it give.
    So the weights first move by least squares, to undo what they can of the error in those inputs.
    """

    name = "gptq"
    also_known_as = "QuantizeDequantizeWeightsWithGPTQPass"
    after = ("clip_weights",)

    def propose(self, layer: QuantizedLayer, exact: Array, fitting: Examples) -> Iterator[Weights]:
        _, bias, grid = layer.weights()
        rows = fitting.rows
        if layer.has_own_bias:  # which then takes up the mean error
            rows = rows - rows.mean(axis=1, keepdims=True)
        gram = (rows.swapaxes(1, 2) @ rows).astype(np.float64)
        pull = rows.swapaxes(1, 2) @ fitting.residual(exact, bias)
        level = gram.diagonal(axis1=1, axis2=2).mean(axis=1)[:, None, None]
        if not np.isfinite(level).all():
            return
        # An input that is always zero says nothing; the identity gives plain rounding there.
        ridge = np.where(level > 0, level, 1) * np.eye(gram.shape[1])
        for damping in _DAMPINGS:
            damped = gram + damping * ridge
            aim = exact + np.linalg.solve(damped, pull)
            matrix = round_with_feedback(aim, damped, layer.encoding, grid)
            yield _without_mean_error(Weights(matrix, bias, grid), layer, fitting)


class CorrectBias(LayerRefinement):
    """Subtracts each channel's measured mean error from its bias. It adds no bias to a layer."""

    name = "correct_bias"
    after = ("clip_weights", "gptq")

    def propose(self, layer: QuantizedLayer, exact: Array, fitting: Examples) -> Iterator[Weights]:
        yield _without_mean_error(layer.weights(), layer, fitting)


def _without_mean_error(weights: Weights, layer: QuantizedLayer, fitting: Examples) -> Weights:
    if not layer.has_own_bias:
        return weights
    # Rows that the activation cuts off matter little, but settle a channel that has no others.
    importance = np.where(
        fitting.targets.clip(*fitting.clamp) == fitting.targets, 1, np.float32(0.01)
    )
    bias = np.average(fitting.residual(weights.matrix), 1, importance, keepdims=True)
    return weights._replace(bias=bias)
