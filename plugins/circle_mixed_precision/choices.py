"""A choice of types for a model's operators, inputs and outputs, and the model that it gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from circle_core import Context, DType, Module, Node, Pass, UsageError, Value
from circle_quantization.api import Recipe, Scheme, range_of
from circle_quantize_weights.api import table_of
from circle_refine.api import add_headroom
from circle_report.api import rehearse

Site = Node | Value
"""What can have a type of its own: an operator, or one of the model's inputs and outputs."""
Choice = Mapping[Site, Scheme | None]
"""The sites that don't have the model's scheme. None is float32."""


def type_name(scheme: Scheme | None) -> str:
    """What a per-layer setting calls it."""
    if scheme is None:
        return str(DType.FLOAT32)
    return str(scheme.dtype) if scheme.activations else scheme.name


def bits_of(scheme: Scheme | None) -> int:
    """Those of its activations."""
    return (scheme.dtype if scheme and scheme.activations else DType.FLOAT32).bits


def width_of(scheme: Scheme | None) -> tuple[int, int]:
    """Orders the schemes by their accuracy: int8, int16x8, w8, float32."""
    return bits_of(scheme), (scheme.weights.dtype if scheme else DType.FLOAT32).bits


def wider_schemes(recipe: Recipe) -> list[Scheme]:
    """Those that mix with the model's, are more accurate and run on the target; narrowest first."""
    own, target = recipe.scheme, recipe.context.target

    def mixes(scheme: Scheme) -> bool:
        if scheme.activations:
            return scheme.family == own.family
        # Layers with such weights round their input to 8 bits, and so are no match for 16.
        is_possible = not own.activations or (target.quantizes_inputs and own.dtype.bits <= 8)
        return is_possible and scheme.dtype is DType.INT8

    wider = [
        scheme
        for scheme in recipe.selection.schemes
        if mixes(scheme) and width_of(scheme) > width_of(own) and scheme.name not in target.refuses
    ]
    return sorted(wider, key=width_of)


def sixteen_bits(recipe: Recipe) -> Scheme:
    """The scheme that ONE's searches widen to."""
    for scheme in wider_schemes(recipe):
        if scheme.dtype.bits == 16:
            return scheme
    own, target = recipe.scheme, recipe.context.target
    if own.activations and own.dtype.bits < 16:
        raise UsageError(f"the target {target.name} has no 16-bit scheme to mix with {own.name}")
    raise UsageError(f"only int8 and uint8 can be widened to 16 bits, not {own.name}")


def adopted_options(context: Context) -> dict[str, Any]:
    """As the run's state: the options that its searches have come to."""
    return {}


class Chooser:
    """Tries choices on copies of a calibrated float model, for a pass that then adopts one."""

    def __init__(self, owner: Pass, module: Module) -> None:
        self.owner, self.module = owner, module
        self.context, self.recipe = owner.context, Recipe.of(owner.context)
        self.scheme = self.recipe.scheme  # which refuses a run without one
        entries = dict.fromkeys(
            [module.main, *(module.graphs[each.graph] for each in module.signatures)]
        )
        self._has_one_entry = len(entries) == 1
        selection = self.recipe.selection
        self._open_ends: dict[str, list[Value]] = {}
        """The inputs and the outputs by their option, unless the user has given that."""
        if not selection.input_types:
            self._open_ends["input_type"] = [value for graph in entries for value in graph.inputs]
        if not selection.output_types:
            self._open_ends["output_type"] = [value for graph in entries for value in graph.outputs]

    def scheme_of(self, node: Node) -> Scheme | None:
        """Among float activations the recipe knows only filters, but embeddings follow it too."""
        return (
            self.recipe.scheme_of(node)
            if self.scheme.activations
            else self.recipe.selection.for_node(node)
        )

    def can_have(self, node: Node, scheme: Scheme | None) -> bool:
        """Whether the scheme would take effect, rather than leave the node float."""
        if scheme is None or (table_of(node) and not scheme.activations):
            return True
        return not self.recipe.obstacle(node, scheme)

    def bits_of_weights(self, node: Node, scheme: Scheme | None) -> int:
        """Those of its constants. But for filters and float models' tables, they are activations."""
        if scheme and (self.recipe.layer_of(node) or (table_of(node) and not scheme.activations)):
            return scheme.weights.dtype.bits
        return bits_of(scheme)

    def is_free(self, site: Site) -> bool:
        """Whether the user has left its type open."""
        if isinstance(site, Node):
            is_set = self.recipe.selection.has_setting(site)
            return bool(site.results and self.scheme_of(site)) and not is_set
        is_open = any(site in values for values in self._open_ends.values())
        return bool(self.scheme.activations and range_of(site)) and is_open

    def interface_types(self, choice: Choice) -> dict[Value, Scheme | None]:
        """Those that change. The options can tell inputs or outputs apart only in a single graph."""
        types = {site: scheme for site, scheme in choice.items() if isinstance(site, Value)}
        for values in () if self._has_one_entry else self._open_ends.values():
            if chosen := [types[value] for value in values if value in types]:
                types |= dict.fromkeys(filter(self.is_free, values), max(chosen, key=width_of))
        return types

    def options(self, choice: Choice) -> dict[str, Any]:
        """The options that come to this choice, and keep the user's own settings."""
        options: dict[str, Any] = {
            "layers": [*self.recipe.selection.layers, *_settings_for(choice)]
        }
        types = self.interface_types(choice)
        for option, values in self._open_ends.items():
            if types.keys().isdisjoint(values):
                continue
            if not self._has_one_entry:
                values = [next(value for value in values if value in types)]
            options[option] = ",".join(
                type_name(types.get(value, self.scheme)) if range_of(value) else str(value.dtype)
                for value in values
            )
        return options

    def quantized(self, choice: Choice, calibrated: Module | None = None) -> Module:
        """What the run would make of the model, or of a copy that is `calibrated` otherwise."""
        options, twin = self.options(choice), (calibrated or self.module).copy()
        add_headroom(self.context.aside(**options), twin)
        return rehearse(self.context, twin, self.owner, **options)

    def adopt(self, choice: Choice) -> None:
        """Makes the rest of the run follow the choice."""
        options = self.options(choice)
        self.recipe.selection.add_layers(_settings_for(choice))
        self.context.options.update(options)
        self.context.state(adopted_options).update(options)
        self.context.report.facts["mixed_precision"] = options


def _settings_for(choice: Choice) -> list[dict[str, str]]:
    """Operators of the same name cannot be told apart, and get the widest of their types."""
    by_width = sorted(choice.items(), key=lambda item: width_of(item[1]))
    schemes = {site.result.name: scheme for site, scheme in by_width if isinstance(site, Node)}
    return [{"name": name, "dtype": type_name(scheme)} for name, scheme in schemes.items()]
