"""The ranges that a model's own Quantize and Dequantize operators dictate."""

from __future__ import annotations

from circle_core import CircleError, Graph, Module, Node, QParam, Value, first_few, ops
from circle_quantization.api import Encoding, Stage, Tie, is_float_activation, range_of

from .settings import Settings

_COMMUTE_WITH_CLAMP = ops.MovesData, ops.Join, ops.PadV2, ops.MaxPool2D, ops.Relu, ops.Relu6
"""If their result is clamped and rounded, their operands may as well be."""
_STAY_IN_RANGE = ops.Mean, ops.Relu, ops.Relu6
"""Like the operators that only move data, these never leave a range that includes zero."""


class AdoptTrainedRanges(Stage):
    """Gives the tensors on both sides of a Quantize or a Dequantize the grid that it has.

    That overrides calibration, and is passed on wherever it implies other tensors' ranges. So data
    is needed only for what remains open.
    """

    name = "adopt_trained_ranges"
    needs = ("ranges",)
    provides = ("trained ranges",)

    def run_module(self, module: Module) -> bool:
        values = [value for graph in module.graphs for value in graph.values()]
        is_calibrated = any(map(range_of, filter(is_float_activation, values)))
        changed = super().run_module(module)
        if changed and not is_calibrated and not self.context.settings(Settings).trained_only:
            self.require_ranges_of_layers(module)
        return changed

    def run(self, graph: Graph) -> bool:
        trained: dict[Value, QParam] = {}
        for node in graph:
            if isinstance(node, ops.Dequantize) and (qparam := self.adopted(node.input)):
                trained[node.result] = qparam
        for node in reversed(graph):
            for value in node.results:
                self.pass_back(value, trained)
        for value in graph.inputs:
            self.pass_back(value, trained)
        for value, qparam in trained.items():
            value.qparam = qparam
        for node in graph if trained else ():
            self.pass_on(node)
        return bool(trained)

    def adopted(self, integers: Value) -> QParam | None:
        """The parameters of an integer activation, with the range that they span."""
        qparam = integers.qparam
        if integers.is_stored or not (integers.is_quantized and qparam and qparam.is_per_tensor):
            return None
        scheme = self.recipe.scheme_for_type(integers.dtype)
        grid = ((scheme and scheme.activations) or Encoding(integers.dtype)).grid_of(qparam)
        return qparam.replace(min=grid.low, max=grid.high)

    def pass_back(self, value: Value, trained: dict[Value, QParam]) -> None:
        """A tensor gets the grid that all its readers are going to round it to."""
        grids = set()
        for user in value.users:
            if isinstance(user, ops.Quantize):
                grids.add(self.adopted(user.result))
            elif isinstance(user, _COMMUTE_WITH_CLAMP):
                grids.update(trained.get(result) for result in user.results)
            elif not isinstance(user, ops.Shape):
                return
        if len(grids) == 1 and (qparam := grids.pop()) and is_float_activation(value):
            trained.setdefault(value, qparam)

    def pass_on(self, node: Node) -> None:
        """A result without a range gets the one that its operator or its operands imply."""
        scheme = self.recipe.scheme_of(node)
        if not (scheme and scheme.activations):
            return
        spans = [range_of(value) for value in self.recipe.data_of(node).values()]
        if fixed := scheme.fixed_for(node):
            grid = scheme.activations.grid_of(QParam(*fixed))
            ends = [float(grid.low), float(grid.high)]
        elif self.recipe.tie_of(node) is not Tie.NONE or isinstance(node, _STAY_IN_RANGE):
            ends = [end for span in spans for end in span or ()]
        else:
            return
        for result in filter(is_float_activation, node.results):
            if ends and not range_of(result):
                result.qparam = QParam(min=min(ends), max=max(ends))

    def require_ranges_of_layers(self, module: Module) -> None:
        open_values = [
            value
            for graph in module.graphs
            for node in graph
            if self.recipe.layer_of(node) and self.recipe.scheme_of(node)
            for value in filter(is_float_activation, node.values)
            if not range_of(value)
        ]
        if open_values:
            names = first_few([repr(value.name) for value in open_values], 1)
            raise CircleError(
                f"the model's own quantization gives no range for {names}: "
                "give samples with --data FILE, or leave those layers float with --trained-only"
            )
