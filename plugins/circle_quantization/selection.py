"""What the user asks of quantization: a scheme for the model, and others for single operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from circle_core import Context, Graph, Module, Node, UsageError

from .layers import Setting, parse_setting, read_tables, resolve, signatures_of
from .scheme import Scheme
from .settings import Settings


class Selection:
    """What `--quantize`, `--granularity` and `--layers` come to, whether or not kernels allow it.

    Attributes:
        schemes: Those of the built-in plugins, of the run's, and of the requested one's plugin.
        requested: The model's scheme, if there is one.
        granularity: The one that was asked for, if any.
        layers: The per-layer settings so far, as the option `layers` takes them.
        integer_only: Whether the user forbids float as a way to win accuracy.
    """

    def __init__(self, context: Context) -> None:
        self._context, options = context, context.settings(Settings)
        self.schemes: list[Scheme] = context.collect("circle_schemes", builtin=True)
        self.granularity: str | None = options.granularity
        self.integer_only = options.integer_only
        self.requested: Scheme | None = None
        if name := options.quantize:
            registry = context.registry
            plugin, scheme = registry.named("scheme", name, "circle_schemes", among=context.plugins)
            if not (plugin in context.plugins or registry.entries[plugin].is_builtin):
                self.schemes += registry.ask(plugin, "circle_schemes")
            self.requested = self._runnable(scheme.with_granularity(self.granularity))
            self._warn_of_idle_types(self.requested)
        self.layers: list[Mapping[str, Any]] = []
        self._settings: list[Setting] = []
        self._resolved: WeakKeyDictionary[Module, dict[str, Setting]] = WeakKeyDictionary()
        self._signatures: WeakKeyDictionary[Graph, set[str]] = WeakKeyDictionary()
        self.add_layers(options.layers or [])
        left_float = (
            {"signature": key, "dtype": "float32"} for key in options.float_signatures or ()
        )
        self._settings += map(parse_setting, left_float)

    @property
    def scheme(self) -> Scheme:
        """The model's scheme, for a pass that cannot do without."""
        if self.requested is None:
            names = ", ".join(scheme.name for scheme in self.schemes)
            raise UsageError(f"name a scheme with --quantize: {names}")
        return self.requested

    @property
    def input_types(self) -> list[str]:
        """The names in `--input-type`: none, one for all inputs, or one for each."""
        return _type_names(self._context.settings(Settings).input_type)

    @property
    def output_types(self) -> list[str]:
        """Those in `--output-type`. A search may set either option in the course of the run."""
        return _type_names(self._context.settings(Settings).output_type)

    @property
    def prefers_integers(self) -> bool:
        """Whether the user or the target would rather lose accuracy than have a float operator."""
        return self.integer_only or self._context.target.prefers_integers

    def add_layers(self, layers: Sequence[Mapping[str, Any]] | Any) -> None:
        """Adds per-layer settings, in any form that the option `layers` takes."""
        tables = read_tables(layers)
        settings = list(map(parse_setting, tables))
        for setting in settings if self.requested else ():
            self._scheme_for(setting)
        self.layers += tables
        self._settings += settings
        self._resolved.clear()

    def has_setting(self, node: Node) -> bool:
        """Whether a per-layer setting names the node."""
        return self._setting_of(node) is not None

    def for_node(self, node: Node) -> Scheme | None:
        """The scheme that the node is to have; None for float32."""
        setting = self._setting_of(node)
        scheme = self._scheme_for(setting) if setting else self.scheme
        is_chosen = self.granularity or (setting and setting.granularity)
        if scheme and type(node) in scheme.layer_wise and not is_chosen:
            return scheme.with_granularity("layer")
        return scheme

    def leaves_float(self, graph: Graph) -> bool:
        """Whether a setting for a whole signature leaves all of the graph float."""
        nodes = graph.nodes
        chosen = (self._setting_of(node) for node in nodes)
        return bool(nodes) and all(each and each.leaves_signature_float for each in chosen)

    def compatible(self, dtype: str) -> Scheme | None:
        """The scheme for that type which can be mixed with the model's; None for float32."""
        family = [each for each in self.schemes if each.family == self.scheme.family]
        choices: dict[str, Scheme | None] = {
            **{each.name: each for each in self.schemes if each in family or not each.activations},
            **{str(each.dtype): each for each in (*family, self.scheme)},
            "float32": None,
        }
        if self.scheme.weights.dtype.is_float:
            choices = {self.scheme.name: self.scheme, "float32": None}
        if dtype not in choices:
            raise UsageError(
                f"{self.scheme.name} cannot be mixed with {dtype!r}; "
                f"choose from {', '.join(sorted(choices))}"
            )
        return choices[dtype]

    def wider(self, *, despite_cautions: bool = False) -> Scheme | None:
        """A scheme with wider activations that mixes with the model's, if the target takes one."""
        own, target = self.scheme, self._context.target
        avoided = {*target.refuses, *(() if despite_cautions else target.cautions)}
        for scheme in self.schemes:
            is_wider = scheme.activations and scheme.dtype.bits > own.dtype.bits
            if is_wider and scheme.family == own.family and scheme.name not in avoided:
                return scheme
        return None

    def _warn_of_idle_types(self, scheme: Scheme) -> None:
        if not scheme.activations and {*self.input_types, *self.output_types} - {"float32"}:
            self._context.warn(f"{scheme.name} changes the type of no input or output")

    def _runnable(self, scheme: Scheme) -> Scheme:
        target = self._context.target
        if reason := target.refuses.get(scheme.name):
            raise UsageError(f"the target {target.name} cannot run {scheme.name}: {reason}")
        return scheme

    def _setting_of(self, node: Node) -> Setting | None:
        """One that names the node, or else the last for its kind or its signature."""
        if not (self._settings and node.graph and (module := node.graph.module)):
            return None
        if module not in self._resolved:
            self._resolved[module] = resolve(self._settings, module, self._context.warn)
            self._signatures.update(signatures_of(module))
        signatures = self._signatures.get(node.graph, ())
        covering = (each for each in reversed(self._settings) if each.covers(node, signatures))
        general = next(covering, None)
        # Signatures often use the same names, and one that stays float may have no ranges.
        if not node.results or (general and general.leaves_signature_float):
            return general
        return self._resolved[module].get(node.result.name, general)

    def _scheme_for(self, setting: Setting) -> Scheme | None:
        scheme = self.compatible(setting.dtype) if setting.dtype else self.scheme
        if scheme and not setting.granularity and self.scheme.granularity in scheme.granularities:
            return self._runnable(scheme.with_granularity(self.scheme.granularity))
        return scheme and self._runnable(scheme.with_granularity(setting.granularity))


def _type_names(given: str | Sequence[Any] | None) -> list[str]:
    names = given.split(",") if given and isinstance(given, str) else given or []
    return [str(name).strip().lower() for name in names]
