"""Operators that a scheme's kernels take only in another form."""

from __future__ import annotations

from circle_core import DType, Graph, Module, Node, Phase, ops, require

from .scheme import Scheme
from .spellings import respelled, zero_bias
from .stage import Stage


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
            if not self.recipe.scheme.activations and node.results and node.result.is_quantized:
                self.recipe.assign(node, None)  # it computes in integers already
            if (
                not (scheme and node.results and node.result.dtype is DType.FLOAT32)
                or node.is_opaque
                or scheme.weights.dtype.is_float
            ):
                continue
            before = node.operands, node.options
            if scheme.activations:
                _supply_bias(node)
                changed |= self.recipe.lacks_kernel(node, scheme) and self.respell(node, scheme)
            else:
                self.widen_four_bits(node, scheme)
            changed |= before != (node.operands, node.options)
            if node.graph:
                self.warn_of_single_scale(node, scheme)
        return changed

    def widen_four_bits(self, node: Node, scheme: Scheme) -> None:
        if isinstance(node, ops.DepthwiseConv2D | ops.TransposeConv) and scheme.dtype is DType.INT4:
            self.recipe.assign(node, self.recipe.selection.compatible("int8"))
            self.recipe.warn_once(node.kind, f"{node.kind} gets 8 bits: LiteRT has no kernel for 4")

    def warn_of_single_scale(self, node: Node, asked: Scheme) -> None:
        given = self.recipe.scheme_of(node)
        if given and asked.per_channel and not given.per_channel:
            self.recipe.warn_once(
                f"{node.kind} by layer",
                f"{node.kind} gets one scale for its filter: {self.recipe.obstacle(node, asked)}",
            )

    def respell(self, node: Node, scheme: Scheme) -> bool:
        with self.transaction(node) as edit:
            edit.replace(node.result, respelled(edit.build, node))
            for new in edit.build.created:
                require(not self.recipe.obstacle(new, scheme), f"{new.kind} would stay float")
                if self.recipe.selection.has_setting(node):
                    self.recipe.assign(new, scheme)
        return bool(edit)


def _supply_bias(node: Node) -> None:
    if (
        isinstance(node, ops.Conv2D | ops.DepthwiseConv2D)
        and not node.bias
        and node.filter.is_constant
    ):
        node.bias = zero_bias(node)
