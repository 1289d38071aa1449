"""What the stages of quantization have in common."""

from __future__ import annotations

from typing import ClassVar

from circle_core import Context, ModelError, Module, Node, Pass, Value, ops

from .recipe import Recipe
from .scheme import Scheme


class Stage(Pass):
    """A step of `--quantize`. All run, unless `--plugins` or `--passes` picks some of them."""

    lossy = True
    weights_only: ClassVar[bool] = False
    """Whether it is also part of a scheme that leaves the activations float."""
    needs_quantized: ClassVar[bool] = False
    """Whether it builds on quantized activations, and so refuses a float model."""

    @classmethod
    def wanted(cls, context: Context) -> bool:
        requested = Recipe.of(context).requested
        if not cls.default or (requested and not cls._serves(requested)):
            return False
        picked = context.state(_picked_stages)
        return cls in picked if picked else requested is not None

    @classmethod
    def _serves(cls, scheme: Scheme) -> bool:
        has_integers = not scheme.weights.dtype.is_float
        return has_integers and (scheme.activations is not None or cls.weights_only)

    @property
    def recipe(self) -> Recipe:
        """The run's decisions on each node."""
        return Recipe.of(self.context)

    def run_module(self, module: Module) -> bool:
        requested = self.recipe.requested
        if self.needs_quantized and (not requested or requested.activations):
            self._require_quantized(module)
        return super().run_module(module)

    def _require_quantized(self, module: Module) -> None:
        """Refuses a float model, unless an earlier stage of this run has left it so."""
        nodes = [node for graph in module.graphs for node in graph]
        if any(self._counts_as_quantized(value) for node in nodes for value in node.values):
            return
        if any(
            node.results and node.result.dtype.is_float and not self._is_meant_to_be_float(node)
            for node in nodes
        ):
            raise ModelError(
                f"{self.name} needs a quantized model, and this one is float: "
                "run --quantize, or its plugin quantize_activation, first"
            )

    def _is_meant_to_be_float(self, node: Node) -> bool:
        """Whether the run has left it so, or it is a copy that a target has put before such a one."""
        scheme = self.recipe.requested and self.recipe.scheme_of(node)
        if scheme and not scheme.activations:
            return True
        while not self.recipe.is_left_alone(node):
            moves_floats = isinstance(node, ops.MovesData) and not node.result.is_quantized
            if not (moves_floats and (reader := node.result.sole_user)):
                return False
            node = reader
        return True

    def _counts_as_quantized(self, value: Value) -> bool:
        return value.is_quantized and not value.is_stored


def _picked_stages(context: Context) -> list[type[Pass]]:
    offered = (kind for plugin in context.plugins for kind in context.registry.passes(plugin))
    return [kind for kind in offered if issubclass(kind, Stage) and context.is_named(kind)]
