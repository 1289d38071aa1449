"""Outlier channels, moved into the weights: `x @ W = (x / s) @ (s W)`, and alike for results.

For inputs this is the idea of SmoothQuant (Xiao et al., 2023) and of AWQ (Lin et al., 2024).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

import numpy as np

from circle_core import Array, DType, Graph, Module, Node, Value, ops
from circle_quantization.api import Recipe
from circle_quantize_weights.api import SharedWeights
from circle_report.api import Samples
from circle_widen_norms.api import find_norms

from .channels import measure_channels
from .rescaling import Rescaling

_OUTLIER = 2
"""A layer is worth a further operator if some channel's scale is so many times the median."""
_MOST_SCALE = 64
"""Beyond that, the smallest of the factors would be too coarse as a 16-bit constant."""
_LEAST_SCALE = 1 / 4
"""A channel that was quiet on the samples may not be so on other inputs."""

Layers = Sequence[ops.FullyConnected]


class SmoothOutliers(Rescaling):
    """Moves a transformer's outlier channels into the weights of its fully connected layers.

    Among float activations, the weights that meet large inputs so get finer steps. Among integer
    ones, the other channels of a layer's input and result do. Each costs a Mul.
    """

    name = "smooth_outliers"
    weights_only = True

    def applies_to(self, module: Module) -> bool:
        is_transformer = any(any(find_norms(graph)) for graph in module.graphs)
        return is_transformer or Recipe.of(self.context).scheme.granularity == "block"

    def rescale(self, module: Module, samples: Samples) -> bool:
        self.recipe, count = Recipe.of(self.context), module.operator_count
        shared = (readers for readers in SharedWeights(module) if self.are_layers(readers))
        # Each layer that is still to do, with all that have its filter, in any signature.
        self.pending: dict[Node, Layers] = {
            layer: layers for layers in map(_layers, shared) for layer in layers
        }
        for each in samples.by_signature:
            self.smooth(module.graphs[each.graph], each)
        return module.operator_count > count

    def are_layers(self, readers: Mapping[Node, Value]) -> bool:
        return all(
            isinstance(node, ops.FullyConnected)
            and node.filter is weights
            and weights.dtype is node.input.dtype is DType.FLOAT32
            and not (weights.qparam or node.input.is_stored)
            and node.input.shape[-1:] == weights.shape[1:]
            and (scheme := self.recipe.scheme_of(node))
            and scheme.per_channel
            for node, weights in readers.items()
        )

    def smooth(self, graph: Graph, samples: Samples) -> None:
        is_integer = self.recipe.scheme.activations is not None
        by_input: defaultdict[Value, list[Layers]] = defaultdict(list)
        by_result: dict[Value, Layers] = {}
        for node in graph:
            if layers := self.pending.get(node):
                self.pending.update(dict.fromkeys(layers, ()))
                by_input[node.values[0]].append(layers)
                if is_integer and all(map(_can_scale_result, layers)):
                    by_result[node.result] = layers
        seen = measure_channels(self.context, graph, {*by_input, *by_result}, samples.fitting)
        for value, siblings in by_input.items():
            if value in seen:
                sizes = seen[value].peak if is_integer else np.sqrt(seen[value].energy)
                if (scale := _scale(_balance(sizes, siblings), is_integer)) is not None:
                    self.scale_inputs(siblings, scale)
        for value, layers in by_result.items():
            if value in seen and (scale := _scale(seen[value].peak, is_integer)) is not None:
                self.scale_results(layers, scale)

    def scale_inputs(self, siblings: Sequence[Layers], scale: Array) -> None:
        """Siblings, such as the query, key and value of an attention, share the new Mul."""
        readers: defaultdict[Value, list[Node]] = defaultdict(list)
        for layers in siblings:
            _scale_operand(layers, "filter", scale)
            for layer in layers:
                readers[layer.input].append(layer)
        for value, nodes in readers.items():
            self.multiply(value, 1 / scale, f"{value.name}_smoothed", nodes)

    def scale_results(self, layers: Layers, scale: Array) -> None:
        _scale_operand(layers, "filter", 1 / scale[:, None])
        for layer in layers:
            if layer.bias:
                _scale_operand([layer], "bias", 1 / scale)
            self.multiply(layer.result, scale, f"{layer.result.name}_restored")


def _layers(readers: Iterable[Node]) -> Layers:
    return [node for node in readers if isinstance(node, ops.FullyConnected)]


def _can_scale_result(layer: ops.FullyConnected) -> bool:
    """It pays only ahead of operators that can have more bits cheaply, unlike an attention."""
    result = layer.result
    while isinstance(result.sole_user, ops.View):
        result = result.sole_user.result
    bias = layer.bias
    return (
        layer.activation in (ops.Activation.NONE, ops.Activation.RELU)
        and (bias is None or (bias.is_constant and bias.shape == layer.filter.shape[:1]))
        and all(isinstance(user, ops.Elementwise) for user in result.users)
    )


def _balance(sizes: Array, siblings: Sequence[Layers]) -> Array:
    """The scale after which each input and the weights that it meets are equally large."""
    energy = sum(
        layers[0].filter.scan(lambda data: np.einsum("ij,ij->j", data, data)) for layers in siblings
    )
    weights = np.sqrt(energy)
    return np.asarray(np.sqrt(sizes / np.maximum(weights, weights.max() / _MOST_SCALE or 1)))


def _scale(wanted: Array, is_integer: bool) -> Array | None:
    """Relative to its median, and within bounds; None if no channel stands out."""
    median = np.median(wanted)
    if not (0 < _OUTLIER * median < wanted.max() < np.inf):
        return None
    return np.asarray(
        np.clip(wanted / median, 1 if is_integer else _LEAST_SCALE, _MOST_SCALE), np.float32
    )


def _scale_operand(layers: Layers, name: str, factors: Array) -> None:
    """The layers have that operand in common, and go on sharing it."""
    scaled = getattr(layers[0], name).derive(partial(np.multiply, factors))
    tensors = {getattr(layer, name): scaled.copy() for layer in layers}
    for layer in layers:
        setattr(layer, name, tensors[getattr(layer, name)])
