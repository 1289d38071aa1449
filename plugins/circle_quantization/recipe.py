"""The decisions of one run: each node's scheme, rule and tie."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any
from weakref import WeakKeyDictionary

import attrs
import numpy as np

from circle_core import Context, DType, Graph, Node, QParam, Tie, Value, ops

from ._compat import ReleasedRecipe
from .constants import extremes
from .encoding import Encoding, Grid
from .rules import Layer, Rule, is_real, rule_for_weights
from .scheme import Scheme
from .selection import Selection
from .settings import Settings
from .stand_in import is_faster_dequantized, stand_in

Range = tuple[float, float]

_USUAL_FAMILIES = ("circle", "litert")


class Recipe(ReleasedRecipe):
    """What a run makes of the user's `selection` on its target. `Recipe.of` gives a run's own.

    Attributes:
        requested: The model's scheme. Without one, the tensors' types tell each node's.
        exact_inputs: Inputs and variables' values that must stay float32, as they hold indices.
        all_zeros: The activations that calibration saw only zeros in, whatever their range is now.
    """

    def __init__(self, context: Context) -> None:
        self.context, self.selection = context, Selection(context)
        self.requested = self.selection.requested
        self.exact_inputs: set[Value] = set()
        self.all_zeros: set[Value] = set()
        self._ties_max_pool = context.settings(Settings).tie_max_pool
        self._rules = context.table("circle_quantization_rules")
        self._assigned: WeakKeyDictionary[Node, Scheme | None] = WeakKeyDictionary()
        self._kept_float: WeakKeyDictionary[Node, str] = WeakKeyDictionary()
        self._filters: WeakKeyDictionary[Graph, set[DType]] = WeakKeyDictionary()
        self._refusals: dict[tuple[Any, ...], str | None] = {}
        self._is_settled = False
        self._warned: set[str] = set()

    @staticmethod
    def of(context: Context) -> Recipe:
        """The one that all passes of the run share."""
        return context.state(Recipe)

    @property
    def scheme(self) -> Scheme:
        """The model's scheme, for a pass that cannot do without."""
        return self.selection.scheme

    def scheme_for_type(self, dtype: DType) -> Scheme | None:
        """The scheme whose activations have that type; of several, the nearest to the run's."""
        requested = self.requested
        if requested and requested.activations and requested.dtype is dtype:
            return requested
        return self._best_match(dtype)

    def rule_of(self, node: Node) -> Rule | None:
        """None if the operator is never quantized."""
        if isinstance(node, ops.Linear | ops.Normalization) and type(node) not in self._rules:
            return rule_for_weights(type(node))  # type: ignore[arg-type]
        rule: Rule | None = self._rules.find(node)
        return rule

    def layer_of(self, node: Node) -> Layer | None:
        """The node's input, filter, bias and axis, if it has a filter."""
        rule = self.rule_of(node)
        return rule.layer(node) if rule else None

    def data_of(self, node: Node) -> dict[int, Value]:
        """By position, the operands that have an activation's type."""
        return (self.rule_of(node) or Rule()).data(node)

    def scheme_of(self, node: Node) -> Scheme | None:
        """The node's scheme, before or after it is quantized; None if it stays as it is."""
        if node in self._assigned:
            return self._assigned[node]
        if self.requested is None:
            return self.recognise(node)
        if self._is_settled and not any(value.is_quantized for value in node.values):
            return None
        scheme = self.selection.for_node(node)
        if scheme is None or not self.obstacle(node, scheme):
            return scheme
        if scheme.per_channel and self.layer_of(node):  # some kernels take only a single scale
            by_layer = attrs.evolve(scheme, granularity="layer")
            return None if self.obstacle(node, by_layer) else by_layer
        return None

    def assign(self, node: Node, scheme: Scheme | None) -> None:
        """Settles the node's scheme for the rest of the run."""
        self._assigned[node] = scheme

    def settle(self) -> None:
        """Says that the activations have their types: a float node that is added later stays float."""
        self._is_settled = True

    def keep_float(self, node: Node, reason: str) -> None:
        """Rules quantization out for the node, whatever it was assigned. The summary says why."""
        self._kept_float[node] = reason
        self._assigned.pop(node, None)

    def is_left_alone(self, node: Node) -> bool:
        """Whether this run has settled that the node stays as it is."""
        return (node in self._assigned or self._is_settled) and self.scheme_of(node) is None

    def obstacle(self, node: Node, scheme: Scheme) -> str | None:
        """Why the node cannot have that scheme. Missing ranges aren't counted."""
        if node in self._kept_float:
            return self._kept_float[node]
        if scheme.weights.dtype.is_float:
            return f"{scheme.name} weights"
        rule, layer = self.rule_of(node), self.layer_of(node)
        if scheme.activations is None and not (layer and layer.filter.is_constant):
            return "no constant filter"
        if rule is None or node.is_opaque or node.callees() or not scheme.supports(node):
            return f"no {scheme.name} kernel"
        values = node.values
        if not any(map(is_real, values)):
            return "no real numbers"
        if rule.obstacle and (reason := rule.obstacle(node, scheme)):
            return reason
        if any(value.is_variable for value in rule.data(node).values()):
            return "keeps state"
        if scheme.activations and any(value.qparam and value.qparam.details for value in values):
            return "blockwise weights"
        if any(value.dtype.is_float and not is_real(value) for value in values):
            return "not float32"
        if node.options.get("weights_format") not in (None, ops.WeightsFormat.DEFAULT):
            return "shuffled weights"
        if scheme.activations and layer and layer.bias and not layer.bias.is_constant:
            return "computed bias"
        return self._refusal(node, scheme)

    def lacks_kernel(self, node: Node, scheme: Scheme) -> bool:
        """Whether the scheme or the target has no kernel for the node as it is spelled."""
        return not scheme.supports(node) or self._refusal(node, scheme) is not None

    def objection(
        self, node: Node, scheme: Scheme, qparams: Mapping[Value, QParam] | None = None
    ) -> str | None:
        """The target's reason against the quantized node, unless it has one against floats too.

        Args:
            qparams: The parameters that its tensors would get, once their ranges are known.
        """
        target, rule = self.context.target, self.rule_of(node) or Rule()
        quantized = stand_in(node, rule, scheme, qparams)
        home = scheme.made_for if target.family != scheme.family else None
        if home and (reason := home.obstacle(quantized)):
            return reason
        if reason := target.obstacle(quantized):
            is_better_float = target.supports(stand_in(node, rule, None))
            return f"{reason} on {target.name}" if is_better_float else None
        if is_faster_dequantized(quantized, rule, target):
            return None
        # Who chooses a scheme against the target's caution puts up with its drawbacks.
        if scheme.name not in target.cautions and (reason := target.drawback(quantized)):
            plain = stand_in(node, rule, None)
            return reason if target.supports(plain) and not target.drawback(plain) else None
        return None

    def cost(self, node: Node, scheme: Scheme | None) -> float:
        """The target's `cost` of the node under a scheme, or in float32."""
        target, rule = self.context.target, self.rule_of(node) or Rule()
        twin = stand_in(node, rule, scheme)
        return (
            self.cost(node, None)
            if is_faster_dequantized(twin, rule, target)
            else target.cost(twin)
        )

    def recognise(self, node: Node) -> Scheme | None:
        """The scheme that the node's types fit best; None if it isn't quantized."""
        data = (*self.data_of(node).values(), *node.results)
        dtype = next((value.dtype for value in data if value.is_quantized), None)
        layer = self.layer_of(node)
        if layer and layer.filter.is_quantized:
            filters = {layer.filter.dtype}
        elif dtype and node.graph and self.rule_of(node):
            filters = self._filter_types(node.graph)
        else:
            return None
        return self._best_match(dtype, filters)

    def quantized_nodes(self, graph: Graph) -> Iterator[tuple[Node, Scheme, Encoding]]:
        """The nodes whose activations are integers, with their schemes and the encodings."""
        for node in graph:
            scheme = self.scheme_of(node)
            if not (scheme and scheme.activations):
                continue
            data = (*self.data_of(node).values(), *node.results)
            if node in self._assigned or any(value.is_quantized for value in data):
                yield node, scheme, scheme.activations

    def tie_of(self, node: Node) -> Tie:
        """Which of the node's parameters must be equal on the run's target."""
        rule = self.rule_of(node)
        if rule is None:
            return Tie.NONE
        if isinstance(node, ops.Concatenation) and node.activation is not ops.Activation.NONE:
            return Tie.NONE
        is_forced = isinstance(node, ops.MaxPool2D) and self._ties_max_pool
        is_free = rule.rescalable and self.context.target.rescales and not is_forced
        return (Tie.NONE if is_free else rule.tie) | self.context.target.tie_of(node)

    def own_grid(self, constant: Value, encoding: Encoding, axis: int | None = None) -> Grid:
        """The grid that covers a constant, or each of its channels along `axis`."""
        low, high = extremes(constant, axis)
        grid = encoding.grid(low, high)
        if np.any(high - low):
            self._warn_of_floor(constant, encoding, grid.scale.max())
        return grid

    def own_qparam(self, activation: Value, encoding: Encoding) -> QParam | None:
        """The parameters that cover an activation's range, if it has one."""
        if not (recorded := range_of(activation)):
            return None
        qparam = encoding.fit(*recorded)
        if (carried := activation.qparam) and _is_nearly(carried, qparam):
            return carried  # a grid from training, which its range gives back only to the last bit
        if any(recorded):
            self._warn_of_floor(activation, encoding, qparam.scale[0])
        return qparam

    def warn_once(self, kind: str, message: str) -> None:
        """Warns of the first case of a kind, which a model may have hundreds of."""
        if kind not in self._warned:
            self._warned.add(kind)
            self.context.warn(message)

    def _best_match(
        self, activations: DType | None, filters: Collection[DType] = ()
    ) -> Scheme | None:
        """Of the schemes with such activations, one with such filters, or of the nearest family."""
        families = (self.requested or self.context.target).family, *_USUAL_FAMILIES

        def closeness(scheme: Scheme) -> list[bool]:
            return [scheme.weights.dtype in filters, *(scheme.family == each for each in families)]

        fitting = (
            each
            for each in self.selection.schemes
            if (each.activations and each.dtype) == activations
        )
        return max(fitting, key=closeness, default=None)

    def _warn_of_floor(self, value: Value, encoding: Encoding, scale: float) -> None:
        if scale <= np.float32(encoding.least_scale):
            self.warn_once(
                "floor",
                f"the least scale, {scale:.0e}, wastes levels on {value.name!r} and maybe others",
            )

    def _refusal(self, node: Node, scheme: Scheme) -> str | None:
        key = node, node.operands, *node.options.values(), scheme.name, scheme.granularity
        if key not in self._refusals:
            self._refusals[key] = self.objection(node, scheme)
        return self._refusals[key]

    def _filter_types(self, graph: Graph) -> set[DType]:
        if graph not in self._filters:
            layers = filter(None, map(self.layer_of, graph))
            self._filters[graph] = {layer.filter.dtype for layer in layers}
        return self._filters[graph]


def _is_nearly(first: QParam, second: QParam) -> bool:
    is_alike = first.is_per_tensor and first.zero_point == second.zero_point
    return is_alike and math.isclose(first.scale[0], second.scale[0], rel_tol=1e-6)


def range_of(value: Value) -> Range | None:
    """The range that calibration left on an activation, if it is finite."""
    qparam = value.qparam
    if qparam and qparam.min and qparam.max and all(map(math.isfinite, qparam.min + qparam.max)):
        return min(qparam.min), max(qparam.max)
    return None


def is_float_activation(value: Value) -> bool:
    """Whether it is a float32 input or result, and so has a range once it is calibrated."""
    return value.dtype is DType.FLOAT32 and not (value.is_stored or value.is_variable)
