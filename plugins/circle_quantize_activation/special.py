"""Results whose parameters follow from the operator, not from data."""

from __future__ import annotations

import attrs
import numpy as np

from circle_core import Graph, Node, NodeVisitor, Value, ops, visits
from circle_quantization.api import Recipe, Scheme, Stage, Tie


@attrs.frozen
class QuantizeSpecialActivation(NodeVisitor[None]):
    """Sets the parameters that a scheme prescribes for a node's result. The range stays."""

    recipe: Recipe

    @visits(ops.Quantize)
    def conversion(self, node: ops.Quantize) -> None:
        """A change of type keeps what is known of the numbers: a Tanh's stay within ±1."""
        if node.input.is_quantized and node.input.dtype is not node.result.dtype:
            origin = self.origin_of(node)
            if origin and (scheme := self.recipe.scheme_for_type(node.result.dtype)):
                _prescribe(node, origin, scheme, self.recipe)

    @visits(ops.FloorMod)
    def remainder(self, node: ops.FloorMod) -> None:
        scheme = self.recipe.scheme_of(node)
        if scheme and scheme.integer_scales and not _holds_whole_numbers(node.y):
            self.recipe.context.warn(f"{node} gets a whole scale, which loses any fractions")
        self.default(node)

    def default(self, node: Node) -> None:
        if scheme := self.recipe.scheme_of(node):
            _prescribe(node, node, scheme, self.recipe)

    def origin_of(self, node: Node | None) -> Node | None:
        """The operator that computed the numbers which `node` converts or moves."""
        while isinstance(node, ops.Quantize | ops.MovesData | ops.MaxPool2D):
            if not isinstance(node, ops.Quantize) and Tie.FORWARD not in self.recipe.tie_of(node):
                break
            node = node.input.producer
        return node


def _prescribe(node: Node, origin: Node, scheme: Scheme, recipe: Recipe) -> None:
    result, rule = node.result, recipe.rule_of(origin)
    if not (result.qparam and result.is_quantized):
        return
    if fixed := scheme.fixed_for(origin):
        result.qparam = result.qparam.replace(scale=fixed[0], zero_point=fixed[1])
    elif scheme.integer_scales and rule and rule.whole_numbers:
        result.qparam = result.qparam.with_integer_scale()


def _holds_whole_numbers(value: Value) -> bool:
    """As far as its quantized elements can tell."""
    if not (value.is_constant and value.qparam and value.is_quantized):
        return False
    numbers = value.qparam.dequantize(value.data)
    return bool(np.all(np.abs(numbers - np.rint(numbers)) <= value.qparam.scale[0] / 2))


class QuantizeSpecialActivations(Stage):
    """Gives Logistic, Tanh and Softmax their fixed parameters, and Floor and its kin a whole scale."""

    name = "quantize_special_activations"
    also_known_as = "QuantizeSpecialActivation"
    after = ("quantize_constants",)
    needs = ("joined parameters",)
    provides = ("fixed parameters",)
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        visitor, changed = QuantizeSpecialActivation(self.recipe), False
        for node in graph:
            if node.results:
                before = node.result.qparam
                visitor.visit(node)
                changed |= node.result.qparam != before
        return changed
