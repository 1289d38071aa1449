"""Operators that a scheme's kernels take only in another form."""

from __future__ import annotations

import math

import numpy as np

from circle_core import Builder, Declined, DType, Graph, Module, Node, Phase, QParam, Value, ops

from .recipe import range_of
from .scheme import Scheme
from .stage import Stage

_TANH_SATURATES = 5.0


class AdaptOperators(Stage):
    """Respells operators that have no integer kernel as they stand, and sets what kernels demand."""

    name = "adapt_operators"
    after = ("expand_weights",)
    phase = Phase.LOWER
    weights_only = True

    def run_module(self, module: Module) -> bool:
        if caution := self.context.target.cautions.get(self.recipe.scheme.name):
            self.context.warn(caution)
        return super().run_module(module)

    def run(self, graph: Graph) -> bool:
        changed = False
        for node in graph:
            scheme = self.recipe.selection.for_node(node)
            if (
                not (scheme and node.results and node.result.dtype is DType.FLOAT32)
                or node.is_opaque
            ):
                continue
            before = node.operands, node.options
            if scheme.activations:
                _supply_bias(node)
                changed |= self.recipe.lacks_kernel(node, scheme) and self.respell(node, scheme)
            else:
                self.ready_for_integer_weights(node, scheme)
            changed |= before != (node.operands, node.options)
        return changed

    def ready_for_integer_weights(self, node: Node, scheme: Scheme) -> None:
        if isinstance(node, ops.FullyConnected) and node.filter.is_constant:
            # LiteRT quantizes the input as it runs, and would otherwise waste a bit on its sign.
            node.asymmetric_quantize_inputs = True
        elif (
            isinstance(node, ops.DepthwiseConv2D | ops.TransposeConv) and scheme.dtype is DType.INT4
        ):
            self.recipe.assign(node, self.recipe.selection.compatible("int8"))
            self.recipe.warn_once(node.kind, f"{node.kind} gets 8 bits: LiteRT has no kernel for 4")

    def respell(self, node: Node, scheme: Scheme) -> bool:
        with self.transaction(node) as edit:
            edit.replace(node.result, _respelled(edit.build, node))
            for new in edit.build.created:
                if self.recipe.selection.has_setting(node) and not self.recipe.obstacle(
                    new, scheme
                ):
                    self.recipe.assign(new, scheme)
        return bool(edit)


def _supply_bias(node: Node) -> None:
    if (
        isinstance(node, ops.Conv2D | ops.DepthwiseConv2D)
        and not node.bias
        and node.filter.is_constant
    ):
        channels = node.filter.static_shape[node.output_axis]
        node.bias = Value.constant(np.zeros(channels), name=f"{node.result.name}_bias")


def _respelled(build: Builder, node: Node) -> Value:
    """The node's result from other operators. If it has a range, so do the new tensors."""

    def within(value: Value, reach: float) -> Value:
        value.qparam = QParam(min=-reach, max=reach) if recorded else None
        return value

    recorded = range_of(node.result)
    if isinstance(node, ops.Neg):
        return build.mul(node.input, -1.0)
    if isinstance(node, ops.Square):
        return build.mul(node.input, node.input)
    if isinstance(node, ops.SquaredDifference):
        difference = within(
            build.sub(node.x, node.y), math.sqrt(abs(recorded[1]) if recorded else 0)
        )
        return build.mul(difference, difference)
    if isinstance(node, ops.Activated) and node.activation is ops.Activation.TANH:
        return build.tanh(within(build.like(node, activation=ops.Activation.NONE), _TANH_SATURATES))
    raise Declined("it has no other spelling")
