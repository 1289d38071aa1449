"""From results to operands."""

from __future__ import annotations

import numpy as np

from circle_core import DType, Graph, Node, Value, ops
from circle_quantization.api import Encoding, Stage, Tie, quantized_like, range_of

_LEAST_LEVELS = 8
"""An input that is left fewer levels than this by a wider neighbour deserves a warning."""


class PropagateQParamBackward(Stage):
    """Gives the inputs of Concatenation, Pack and their kin the parameters of the result.

    One sweep, consumers first, so that parameters travel up whole chains. An input that others
    read too keeps its own.
    """

    name = "propagate_qparam_backward"
    also_known_as = "PropagateQParamBackwardPass"
    needs = ("integer activations",)
    provides = ("joined parameters",)
    needs_quantized = True

    def run(self, graph: Graph) -> bool:
        changed = False
        for node, _, encoding in reversed(list(self.recipe.quantized_nodes(graph))):
            if Tie.BACKWARD in self.recipe.tie_of(node) and node.result.is_quantized:
                before = [(value, value.qparam) for value in node.values]
                self.propagate(node, encoding)
                changed |= before != [(value, value.qparam) for value in node.values]
        return changed

    def propagate(self, node: Node, encoding: Encoding) -> None:
        if isinstance(node, ops.PadV2) and _pads_with_lowest(node) and node.input.is_quantized:
            node.result.qparam = node.input.qparam  # the padding only has to lose every maximum
        qparam, is_join = node.result.qparam, self.recipe.tie_of(node) is Tie.BACKWARD
        assert qparam is not None
        for index, value in self.recipe.data_of(node).items():
            if value.is_stored:
                if is_join and value.dtype is DType.FLOAT32:
                    node.set_operand(index, quantized_like(value, encoding, qparam))
                continue
            if isinstance(node, ops.Join) and value not in self.recipe.all_zeros:
                self.warn_if_dwarfed(value, node, qparam.scale[0])
            if (
                value.sole_user is node
                and value.dtype is node.result.dtype
                and self.may_take(value, is_join)
            ):
                value.qparam = qparam

    def may_take(self, value: Value, is_join: bool) -> bool:
        producer = value.producer
        if producer is None:
            return True
        if not is_join and (len(producer.results) > 1 or isinstance(producer, ops.DeclaredCustom)):
            return False
        scheme, rule = self.recipe.scheme_of(producer), self.recipe.rule_of(producer)
        is_special = scheme and (scheme.fixed_for(producer) or (rule and rule.whole_numbers))
        return not is_special or self.specials_follow

    @property
    def specials_follow(self) -> bool:
        """Whether the run goes on to restore the parameters that operators prescribe."""
        return any("fixed parameters" in kind.provides for kind in self.context.passes)

    def warn_if_dwarfed(self, value: Value, node: Node, scale: float) -> None:
        low, high = range_of(value) or (0, 0)
        if 0 < (levels := (high - low) / scale) < _LEAST_LEVELS:
            self.context.warn(
                f"{node} leaves {value.name!r} ({low:.3g} to {high:.3g}) about {levels:.0f} levels, "
                "as it joins it with a much wider tensor; give it more bits with --layers"
                f"{' and --output-type' if node.result.is_output else ''}, or let --min-sqnr choose"
            )


def _pads_with_lowest(node: ops.PadV2) -> bool:
    fill = node.constant_values
    if not fill or not fill.is_constant or fill.dtype is not DType.FLOAT32:
        return False
    return bool(np.all(fill.data <= np.finfo(np.float32).min))
