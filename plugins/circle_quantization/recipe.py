"""The decisions of one run: each node's scheme, rule and tie."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from circle_core import Context, DType, Graph, Module, Node, QParam, UsageError, Value, ops, unknown

from .constants import extremes
from .encoding import Encoding, Grid
from .layers import Setting, read_settings, resolve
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
        self._warned: set[str] = set()
        self.add_layers(context.options["layers"] or [])

    @staticmethod
    def of(context: Context) -> Recipe:
        return context.state(Recipe)

    @property
    def scheme(self) -> Scheme:
        """The model's scheme, for a pass that cannot do without."""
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
        family = self.requested.family if self.requested else self.context.target.name
        return max(
            (each for each in self.schemes if each.activations and each.dtype is dtype),
            key=lambda each: (each is self.requested, each.family == family),
            default=None,
        )

    def rule_of(self, node: Node) -> Rule | None:
        """None if the operator is never quantized."""
        rule: Rule | None = self._rules.find(node)
        return rule

    def layer_of(self, node: Node) -> Layer | None:
        """The node's input, filter, bias and axis, if it has a filter."""
        rule = self.rule_of(node)
        return rule and rule.layer(node)

    def data_of(self, node: Node) -> dict[int, Value]:
        """By position, the operands that have an activation's type."""
        return (self.rule_of(node) or Rule()).data(node)

    def has_setting(self, node: Node) -> bool:
        """Whether a per-layer setting names the node."""
        return self._setting_of(node) is not None

    def asked_of(self, node: Node) -> Scheme | None:
        """The scheme that the options give the node, whether or not it can have it."""
        setting = self._setting_of(node)
        return self._scheme_for(setting) if setting else self.scheme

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

    def is_left_alone(self, node: Node) -> bool:
        """Whether this run has settled that the node stays as it is."""
        return node in self._assigned and self._assigned[node] is None

    def obstacle(self, node: Node, scheme: Scheme) -> str | None:
        """Why the node cannot have that scheme. Missing ranges aren't counted."""
        rule = self.rule_of(node)
        if rule is None or node.is_opaque or node.callees() or not scheme.supports(node):
            return f"no {scheme.name} kernel"
        if not any(map(is_real, node.values)):
            return "no real numbers"
        if any(value.is_variable for value in node.values):
            return "keeps state"
        if any(value.dtype.is_float and not is_real(value) for value in node.values):
            return "not float32"
        if node.options.get("weights_format") not in (None, ops.WeightsFormat.DEFAULT):
            return "shuffled weights"
        layer = rule.layer(node)
        if scheme.activations is None:
            return None if layer and layer.filter.is_constant else "no constant filter"
        return "computed bias" if layer and layer.bias and not layer.bias.is_constant else None

    def recognise(self, node: Node) -> Scheme | None:
        """The scheme that the node's types fit best; None if it isn't quantized."""
        data = (*self.data_of(node).values(), *node.results)
        dtype = next((value.dtype for value in data if value.is_quantized), None)
        layer = self.layer_of(node)
        weights = layer.filter.dtype if layer and layer.filter.is_quantized else None
        if not (dtype or weights) or self.rule_of(node) is None:
            return None
        return max(
            (each for each in self.schemes if (each.activations and each.dtype) == dtype),
            key=lambda each: (
                each.weights.dtype is weights,
                each.family == self.context.target.name,
            ),
            default=None,
        )

    def quantized_nodes(self, graph: Graph) -> Iterator[tuple[Node, Scheme, Encoding]]:
        """The nodes whose activations are integers, with their schemes and the encodings."""
        for node in graph:
            scheme = self.scheme_of(node)
            if scheme and scheme.activations and any(value.is_quantized for value in node.values):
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
        self._warn_of_floor(
            constant, encoding, float(grid.scale.max(initial=0)), bool((high - low).any())
        )
        return grid

    def own_qparam(self, activation: Value, encoding: Encoding) -> QParam | None:
        """The parameters that cover an activation's range, if it has one."""
        if not (recorded := range_of(activation)):
            return None
        qparam = encoding.fit(*recorded)
        self._warn_of_floor(activation, encoding, qparam.scale[0], any(recorded))
        return qparam

    def warn_once(self, kind: str, message: str) -> None:
        """Warns of the first case of a kind, which a model may have hundreds of."""
        if kind not in self._warned:
            self._warned.add(kind)
            self.context.warn(message)

    def _warn_of_floor(self, value: Value, encoding: Encoding, scale: float, varies: bool) -> None:
        if varies and scale <= np.float32(encoding.least_scale):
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
        if setting.granularity not in (None, "channel", "layer"):
            raise unknown("granularity", setting.granularity or "", ["channel", "layer"])
        scheme = self.sibling(setting.dtype) if setting.dtype else self.scheme
        if scheme is None:
            return None
        inherited = (
            self.scheme.granularity if self.scheme.granularity in scheme.granularities else None
        )
        return scheme.with_granularity(setting.granularity or inherited)


def range_of(value: Value) -> Range | None:
    """The range that calibration left on an activation, if it is finite."""
    qparam = value.qparam
    if qparam and qparam.min and qparam.max and all(map(math.isfinite, qparam.min + qparam.max)):
        return min(qparam.min), max(qparam.max)
    return None


def is_float_activation(value: Value) -> bool:
    return value.dtype is DType.FLOAT32 and not value.is_stored
