"""Operators whose results would have their input's coarse scale, as others that have their own."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from circle_core import Builder, Graph, OpTable, Phase, Tie, Value, ops, require
from circle_quantization.api import Stage

_UNTIED: OpTable[Callable[[Builder, Any], Value]] = OpTable()


@_UNTIED.register(ops.AveragePool2D)
def _mean(build: Builder, node: ops.AveragePool2D) -> Value:
    """The average of a whole image spans a small part of the pixels' range."""
    is_global = node.result.shape[1:3] == (1, 1) and node.input.shape[1:3] == (
        node.filter_h,
        node.filter_w,
    )
    require(is_global, "its window is not the whole image")
    require(node.activation is ops.Activation.NONE, "it has a fused activation")
    return build.mean(node.input, [1, 2], keep_dims=True)


@_UNTIED.register(ops.Relu6)
def _fused_clamp(build: Builder, node: ops.Relu6) -> Value:
    require(not node.input.sole_user, "its input's range will be cut to its own")
    return build.mul(node.input, 1.0, activation=ops.Activation.RELU6)


class UntieResults(Stage):
    """Makes a Mean of a global AveragePool2D, and fuses a Relu6 that cannot rescale into a Mul by 1.

    Their results then get a scale of their own, which is finer than their input's.
    """

    name = "untie_results"
    phase = Phase.LOWER
    before = ("quantization",)

    def run(self, graph: Graph) -> bool:
        recipe, changed = self.recipe, False
        for node in graph:
            untied = _UNTIED.find(node)
            if not untied or node.result.is_quantized or recipe.tie_of(node) is Tie.NONE:
                continue
            with self.transaction(node) as edit:
                scheme = recipe.selection.for_node(node)
                require(scheme and not node.is_opaque, "it stays float")
                assert scheme is not None
                result = untied(edit.build, node)
                for new in edit.build.created:
                    require(not recipe.obstacle(new, scheme), f"{new.kind} would stay float")
                edit.replace(node.result, result)
            changed |= bool(edit)
        return changed
