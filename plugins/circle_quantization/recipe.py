"""The decisions of one run: each node's scheme, rule and tie."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from circle_core import Context, DType, Graph, Module, Node, QParam, UsageError, Value, ops

from .constants import extremes
from .encoding import Encoding, Grid
from .layers import Setting, read_settings, resolve
from .recognition import likeliest
from .rules import Layer, Rule, Tie, is_real
from .scheme import Scheme

Range = tuple[float, float]


class Recipe:
    """What `--quantize`, `--granularity` and `--layers` come to. `Recipe.of` gives a run's own.

    Attributes:
        schemes: Every installed scheme.
        requested: The model's scheme. Without one, the tensors' types tell each node's.
    """

    def __init__(self, context: Context) -> None:
        self.context = context
        self.schemes: list[Scheme] = [
            scheme for _, scheme in context.registry.everywhere("circle_schemes")
        ]
        self.requested: Scheme | None = None
        if name := context.options["quantize"]:
            _, scheme = context.registry.named("scheme", name, "circle_schemes")
            self.requested = scheme.with_granularity(context.options["granularity"])
        self._rules = context.table("circle_quantization_rules")
        self._settings: list[Setting] = []
        self._resolved: WeakKeyDictionary[Module, dict[str, Setting]] = WeakKeyDictionary()
        self._assigned: WeakKeyDictionary[Node, Scheme | None] = WeakKeyDictionary()
        self._kept_float: WeakKeyDictionary[Node, str] = WeakKeyDictionary()
        self._filters: WeakKeyDictionary[Graph, set[DType]] = WeakKeyDictionary()
        self._warned: set[str] = set()
        self.add_layers(context.options["layers"] or [])

    @staticmethod
    def of(context: Context) -> Recipe:
        return context.state(Recipe)

    @property
    def scheme(self) -> Scheme:
        """The model's scheme, for a pass that cannot do without."""
        return self.require_scheme()

    def require_scheme(self) -> Scheme:
        if self.requested is None:
            names = ", ".join(scheme.name for scheme in self.schemes)
            raise UsageError(f"name a scheme with --quantize: {names}")
        return self.requested

    def add_layers(self, layers: Sequence[Mapping[str, Any]] | str) -> None:
        """Adds per-layer settings, in any form that the option `layers` takes."""
        settings = read_settings(layers)
        for setting in settings if self.requested else ():
            self._scheme_for(setting)
        self._settings += settings
        self._resolved.clear()

    def sibling(self, dtype: str) -> Scheme | None:
        """The scheme for that type which goes with the model's; None for float32."""
        family = [each for each in self.schemes if each.family == self.scheme.family]
        choices: dict[str, Scheme | None] = {
            **{each.name: each for each in self.schemes if each in family or not each.activations},
            **{str(each.dtype): each for each in (*family, self.scheme)},
            "float32": None,
        }
        if dtype not in choices:
            raise UsageError(
                f"{self.scheme.name} cannot be mixed with {dtype!r}; "
                f"choose from {', '.join(sorted(choices))}"
            )
        return choices[dtype]

    def scheme_for_type(self, dtype: DType) -> Scheme | None:
        """The scheme whose activations have that type; of several, the nearest to the run's."""
        requested = self.requested
        if requested and requested.activations and requested.dtype is dtype:
            return requested
        family = requested.family if requested else self.context.target.name
        return likeliest(self.schemes, dtype, (), family)

    def rule_of(self, node: Node) -> Rule | None:
        """None if the operator is never quantized."""
        rule: Rule | None = self._rules.find(node)
        return rule

    def layer_of(self, node: Node) -> Layer | None:
        """The node's input, filter, bias and axis, if it has a filter."""
        rule = self.rule_of(node)
        return rule.layer(node) if rule else None

    def data_of(self, node: Node) -> dict[int, Value]:
        """By position, the operands that have an activation's type."""
        return (self.rule_of(node) or Rule()).data(node)

    def has_setting(self, node: Node) -> bool:
        """Whether a per-layer setting names the node."""
        return self._setting_of(node) is not None

    def asked_of(self, node: Node) -> Scheme | None:
        """The scheme that the options give the node, whether or not it can have it."""
        setting = self._setting_of(node)
        scheme = self._scheme_for(setting) if setting else self.scheme
        is_chosen = self.context.options["granularity"] or (setting and setting.granularity)
        if scheme and type(node) in scheme.layer_wise and not is_chosen:
            return scheme.with_granularity("layer")
        return scheme

    def scheme_of(self, node: Node) -> Scheme | None:
        """The node's scheme, before or after it is quantized; None if it stays as it is."""
        if node in self._assigned:
            return self._assigned[node]
        if self.requested is None:
            return self.recognise(node)
        scheme = self.asked_of(node)
        return None if scheme is None or self.obstacle(node, scheme) else scheme

    def assign(self, node: Node, scheme: Scheme | None) -> None:
        """Settles the node's scheme for the rest of the run."""
        self._assigned[node] = scheme

    def keep_float(self, node: Node, reason: str) -> None:
        """Rules quantization out for the node. The summary gives the reason."""
        self._kept_float[node] = reason

    def is_left_alone(self, node: Node) -> bool:
        """Whether this run has settled that the node stays as it is."""
        return node in self._assigned and self._assigned[node] is None

    def obstacle(self, node: Node, scheme: Scheme) -> str | None:
        """Why the node cannot have that scheme. Missing ranges aren't counted."""
        if node in self._kept_float:
            return self._kept_float[node]
        rule, layer = self.rule_of(node), self.layer_of(node)
        if scheme.activations is None and not (layer and layer.filter.is_constant):
            return "no constant filter"
        if rule is None or node.is_opaque or node.callees() or not scheme.supports(node):
            return f"no {scheme.name} kernel"
        values = node.values
        if not any(map(is_real, values)):
            return "no real numbers"
        if any(value.is_variable for value in values):
            return "keeps state"
        if any(value.dtype.is_float and not is_real(value) for value in values):
            return "not float32"
        if node.options.get("weights_format") not in (None, ops.WeightsFormat.DEFAULT):
            return "shuffled weights"
        if scheme.activations and layer and layer.bias and not layer.bias.is_constant:
            return "computed bias"
        return None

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
        return likeliest(self.schemes, dtype, filters, self.context.target.name)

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
        is_forced = isinstance(node, ops.MaxPool2D) and self.context.options["tie_max_pool"]
        is_free = rule.rescalable and self.context.target.rescales and not is_forced
        return Tie.NONE if is_free else rule.tie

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
        if any(recorded):
            self._warn_of_floor(activation, encoding, qparam.scale[0])
        return qparam

    def warn_once(self, kind: str, message: str) -> None:
        """Warns of the first case of a kind, which a model may have hundreds of."""
        if kind not in self._warned:
            self._warned.add(kind)
            self.context.warn(message)

    def _warn_of_floor(self, value: Value, encoding: Encoding, scale: float) -> None:
        if scale <= np.float32(encoding.least_scale):
            self.warn_once(
                "floor",
                f"the least scale, {scale:.0e}, wastes levels on {value.name!r} and maybe others",
            )

    def _setting_of(self, node: Node) -> Setting | None:
        if not (self._settings and node.results and node.graph and (module := node.graph.module)):
            return None
        if module not in self._resolved:
            self._resolved[module] = resolve(self._settings, module, self.context.warn)
        return self._resolved[module].get(node.result.name)

    def _scheme_for(self, setting: Setting) -> Scheme | None:
        scheme = self.sibling(setting.dtype) if setting.dtype else self.scheme
        if scheme and not setting.granularity and self.scheme.granularity in scheme.granularities:
            return scheme.with_granularity(self.scheme.granularity)
        return scheme and scheme.with_granularity(setting.granularity)

    def _filter_types(self, graph: Graph) -> set[DType]:
        if graph not in self._filters:
            layers = filter(None, map(self.layer_of, graph))
            self._filters[graph] = {layer.filter.dtype for layer in layers}
        return self._filters[graph]


def range_of(value: Value) -> Range | None:
    """The range that calibration left on an activation, if it is finite."""
    qparam = value.qparam
    if qparam and qparam.min and qparam.max and all(map(math.isfinite, qparam.min + qparam.max)):
        return min(qparam.min), max(qparam.max)
    return None


def is_float_activation(value: Value) -> bool:
    return value.dtype is DType.FLOAT32 and not value.is_stored
