"""Softmax takes the NPU dozens of steps, and Logistic one look-up in a table."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Builder, Phase, Rewrite, Value, ops, require
from circle_core.patterns import Softmax, maybe, op, var, weights


class BinarySoftmaxToLogistic(Rewrite):
    """softmax([a, b])  =  logistic([a - b, b - a]), with the differences in the layer before"""

    name = "binary_softmax_to_logistic"
    phase = Phase.LOWER
    layer = op(ops.FullyConnected, ops.Conv2D)(var(), weights("w"), maybe(weights("bias")))
    pattern = Softmax(layer.named("layer"))

    def replace(
        self, build: Builder, root: ops.Softmax, layer: ops.Linear, w: Value, bias: Value | None
    ) -> Value:
        require(w.shape[0] == 2, "there are not two classes")
        is_grouped = isinstance(layer, ops.Conv2D) and layer.input.shape[-1] != w.shape[-1]
        require(not is_grouped, "the classes read different channels")

        def differences(rows: Array) -> Array:
            return np.asarray(root.beta * (rows - rows[::-1]))

        changes = {"filter": w.derive(differences), "bias": bias and bias.derive(differences)}
        return build.logistic(build.like(layer, **changes))
