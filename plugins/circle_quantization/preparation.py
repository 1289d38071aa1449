"""Readies a float model for its scheme. This comes before calibration, which then sees the result."""

from __future__ import annotations

import numpy as np

from circle_core import DType, Graph, Module, Node, Value, ops

from .constants import dequantized, extremes
from .scheme import Scheme
from .stage import Stage


class ExpandWeights(Stage):
    """Makes plain float32 constants of float16, sparse and quantized weights, to start afresh."""

    name = "expand_weights"
    before = ("calibrate",)
    weights_only = True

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


class AdaptOperators(Stage):
    """Respells operators that have no integer kernel as they stand, but have one in another form."""

    name = "adapt_operators"
    after = ("expand_weights",)
    before = ("calibrate",)
    weights_only = True

    def run_module(self, module: Module) -> bool:
        scheme, target = self.recipe.scheme, self.context.target.name
        if (scheme.family, target) == ("circle", "litert"):
            self.context.warn(f"{scheme.name} is ONE's scheme; for LiteRT choose int8 or int16x8")
        return super().run_module(module)

    def run(self, graph: Graph) -> bool:
        changes = [
            adapt(node, scheme)
            for node in graph
            if (scheme := self.recipe.asked_of(node)) and node.results
            if node.result.dtype is DType.FLOAT32 and not node.is_opaque
            for adapt in (self.set_options, self.supply_bias, self.respell)
        ]
        return any(changes)

    def set_options(self, node: Node, scheme: Scheme) -> bool:
        before = node.options
        if scheme.activations is None:
            if isinstance(node, ops.FullyConnected) and node.filter.is_constant:
                # LiteRT quantizes the input as it runs, and otherwise wastes a bit on its sign.
                node.asymmetric_quantize_inputs = True
        elif isinstance(node, ops.Add | ops.Sub) and scheme.dtype is DType.INT16:
            node.pot_scale_int16 = False
        return node.options is not before

    def supply_bias(self, node: Node, scheme: Scheme) -> bool:
        if not isinstance(node, ops.Conv2D | ops.DepthwiseConv2D) or node.bias:
            return False
        channels = node.filter.shape[0 if isinstance(node, ops.Conv2D) else -1]
        if not channels or not scheme.activations:
            return False
        node.bias = Value.constant(np.zeros(channels), name=f"{node.result.name}_bias")
        return True

    def respell(self, node: Node, scheme: Scheme) -> bool:
        if scheme.supports(node):
            return False
        assert node.graph is not None
        build = self.context.builder(node.graph, before=node)
        if isinstance(node, ops.Neg):
            result = build.mul(node.input, -1.0)
        elif isinstance(node, ops.Square):
            result = build.mul(node.input, node.input)
        elif isinstance(node, ops.Activated) and node.activation is ops.Activation.TANH:
            linear = build.like(node, activation=ops.Activation.NONE)
            linear.qparam = None
            result = build.tanh(linear)
        else:
            return False
        result.qparam = node.result.qparam
        for new in build.created:
            self.set_options(new, scheme)
            if scheme is not self.recipe.scheme and not self.recipe.obstacle(new, scheme):
                self.recipe.assign(new, scheme)
        node.graph.substitute(node.result, result)
        node.graph.erase(node)
        return True
