"""Weights that are stored in some encoding already."""

from __future__ import annotations

import numpy as np

from circle_core import DType, Graph, Phase, Value, ops

from .constants import dequantized, extremes
from .stage import Stage


class ExpandWeights(Stage):
    """Makes plain float32 constants of sparse weights, and of those behind a Dequantize."""

    name = "expand_weights"
    phase = Phase.LOWER
    weights_only = True
    needs = ("trained filters",)

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            if isinstance(node, ops.Dequantize | ops.Densify) and _is_expandable(node):
                plain = node.input.derive(np.asarray) if isinstance(node, ops.Densify) else None
                graph.substitute(node.result, plain or dequantized(node.input))
                graph.erase(node)
                changed = True
            elif layer := self.recipe.layer_of(node):
                if layer.filter.sparsity and layer.filter.dtype is DType.FLOAT32:
                    node.replace_operand(layer.filter, dequantized(layer.filter))
                    changed = True
                if self.recipe.scheme.activations:
                    _refuse_nan(layer.filter, layer.bias)
        return changed


def _is_expandable(node: ops.Dequantize | ops.Densify) -> bool:
    stored = node.input
    is_readable = stored.is_constant or stored.sparsity is not None
    return (
        is_readable and not (stored.qparam and stored.qparam.details) and not node.result.is_output
    )


def _refuse_nan(*weights: Value | None) -> None:
    """Calibration would stumble over such weights too, but could not name them."""
    for value in weights:
        if value and value.is_constant and value.dtype.is_float:
            extremes(value)
