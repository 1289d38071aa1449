"""Weights stored as float16, which a runtime widens as it loads the model."""

from __future__ import annotations

import numpy as np

from circle_core import Array, Context, DType, Graph, Module, Node, UsageError, Value, ops

from .encoding import Encoding
from .recipe import Recipe
from .scheme import Scheme
from .stage import Stage

FLOAT16 = Scheme(name="float16", family="weights", weights=Encoding(DType.FLOAT16))

_LEAST_SIZE = 64
"""A smaller constant saves less than the Dequantize and its tensor cost."""
_HALF = np.finfo(np.float16)


class HalveWeights(Stage):
    """Stores float32 constants as float16, each behind a Dequantize. The model computes as before.

    Those stay that float16 cannot hold: too large, all too small, or whole numbers beyond 2,048.
    """

    name = "halve_weights"
    weights_only = True
    needs = ("integer weights", "interface types")

    @classmethod
    def wanted(cls, context: Context) -> bool:
        """It is the only stage of its scheme, and serves per-layer settings in the others."""
        requested = Recipe.of(context).requested
        return bool(requested and requested.name == FLOAT16.name) or super().wanted(context)

    def run_module(self, module: Module) -> bool:
        if self.recipe.scheme.name == FLOAT16.name:
            widen = ops.Dequantize([Value(DType.FLOAT16, (1,))], [Value(DType.FLOAT32, (1,))])
            if reason := self.context.target.obstacle(widen):
                target = self.context.target.name
                raise UsageError(f"the target {target} cannot run float16 ({reason}); try int8")
        return super().run_module(module)

    def run(self, graph: Graph) -> bool:
        widened: dict[Value, Value] = {}
        for node in filter(self.is_chosen, graph):
            for constant in dict.fromkeys(filter(None, node.operands)):
                if constant not in widened and self.is_worth_halving(constant):
                    halves = constant.derive(np.asarray, dtype=DType.FLOAT16)
                    widened[constant] = Value(DType.FLOAT32, constant.shape, f"{constant.name}_f32")
                    graph.insert(ops.Dequantize([halves], [widened[constant]]), before=node)
                    graph.replace_uses(constant, widened[constant])
        return bool(widened)

    def is_chosen(self, node: Node) -> bool:
        """A custom operator may need a true constant, and a Cast makes indices."""
        if isinstance(node, ops.Effectful | ops.DeclaredCustom | ops.Cast | ops.Return):
            return False
        scheme = self.recipe.selection.for_node(node)
        return scheme is not None and scheme.name == FLOAT16.name and not node.is_opaque

    def is_worth_halving(self, constant: Value) -> bool:
        return (
            constant.is_constant
            and constant.dtype is DType.FLOAT32
            and constant.size >= _LEAST_SIZE
            and all(map(self.is_chosen, constant.users))
            and constant.scan(_fits_float16)
        )


def _fits_float16(numbers: Array) -> bool:
    largest = np.abs(numbers).max(where=np.isfinite(numbers), initial=0)
    are_indices = largest > 2 ** (_HALF.nmant + 1) and np.array_equal(numbers, np.rint(numbers))
    return bool(largest == 0 or _HALF.tiny <= largest <= _HALF.max) and not are_indices
