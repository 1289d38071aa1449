"""A choice of types for a model's operators, inputs and outputs, and the model that it gives."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from circle_core import Context, Module, Node, Pass, UsageError, Value
from circle_quantization.api import Recipe, Scheme, is_real
from circle_refine.api import WidenActivations
from circle_report.api import rehearse

Site = Node | Value
"""What can have a type of its own: an operator, or one of the main graph's inputs and outputs."""
Choice = Mapping[Site, Scheme | None]
"""The sites that don't have the model's scheme. None is float32."""


def type_name(scheme: Scheme | None) -> str:
    return str(scheme.dtype) if scheme else "float32"


def bits_of(scheme: Scheme | None) -> int:
    return scheme.dtype.bits if scheme else 32


def wider_schemes(recipe: Recipe) -> list[Scheme]:
    """Those that mix with the model's and have more bits, narrowest first."""
    own = recipe.scheme
    # LiteRT has no kernel for 16-bit weights among float activations.
    most = 16 if own.activations else 8
    wider = [
        scheme
        for scheme in recipe.selection.schemes
        if scheme.family == own.family and own.dtype.bits < scheme.dtype.bits <= most
    ]
    return sorted(wider, key=lambda scheme: scheme.dtype.bits)


def sixteen_bits(recipe: Recipe) -> Scheme:
    """The scheme that ONE's searches widen to."""
    for scheme in wider_schemes(recipe):
        if scheme.dtype.bits == 16:
            return scheme
    raise UsageError(f"only int8 and uint8 can be widened to 16 bits, not {recipe.scheme.name}")


def adopted_options(context: Context) -> dict[str, Any]:
    """As the run's state: the options that its searches have come to."""
    return {}


class Chooser:
    """Tries choices on copies of a calibrated float model, for a pass that then adopts one."""

    def __init__(self, owner: Pass, module: Module) -> None:
        self.owner, self.module = owner, module
        self.context, self.recipe = owner.context, Recipe.of(owner.context)
        self.scheme = self.recipe.scheme  # which refuses a run without one
        graph = module.main
        self._interface = {"input_type": graph.inputs, "output_type": graph.outputs}

    def scheme_of(self, node: Node) -> Scheme | None:
        """Among float activations the recipe knows only filters, but embeddings follow it too."""
        return (
            self.recipe.scheme_of(node)
            if self.scheme.activations
            else self.recipe.selection.for_node(node)
        )

    def is_free(self, site: Site) -> bool:
        """Whether the user has left its type open."""
        if isinstance(site, Node):
            return bool(
                site.results and self.scheme_of(site)
            ) and not self.recipe.selection.has_setting(site)
        return self.scheme.activations is not None and any(
            site in values and not self.context.options[option]
            for option, values in self._interface.items()
        )

    def options(self, choice: Choice) -> dict[str, Any]:
        """The options that come to this choice, and keep the user's own settings."""
        options: dict[str, Any] = {"layers": [*self._settings(), *_settings_for(choice)]}
        for option, values in self._interface.items():
            if not self.context.options[option] and not choice.keys().isdisjoint(values):
                options[option] = ",".join(
                    type_name(choice.get(value, self.scheme))
                    if is_real(value)
                    else str(value.dtype)
                    for value in values
                )
        return options

    def quantized(self, choice: Choice) -> Module:
        options, twin = self.options(choice), self.module.copy()
        if WidenActivations in self.context.passes:
            WidenActivations(self.context.aside(**options)).change_ranges(twin, [])
        return rehearse(self.context, twin, self.owner, **options)

    def adopt(self, choice: Choice) -> None:
        """Makes the rest of the run follow the choice."""
        options = self.options(choice)
        self.recipe.selection.add_layers(_settings_for(choice))
        self.context.options.update(options)
        self.context.state(adopted_options).update(options)
        self.context.report.facts["mixed_precision"] = options

    def _settings(self) -> list[dict[str, str]]:
        """Those that the run has already, by name, whatever form they were given in."""
        schemes = {
            node.result.name: self.recipe.selection.for_node(node)
            for graph in self.module.graphs
            for node in graph
            if self.recipe.selection.has_setting(node)
        }
        return [
            {"name": name, "dtype": scheme.name, "granularity": scheme.granularity}
            if scheme
            else {"name": name, "dtype": type_name(scheme)}
            for name, scheme in schemes.items()
        ]


def _settings_for(choice: Choice) -> list[dict[str, str]]:
    """Operators of the same name cannot be told apart, and get the widest of their types."""
    by_width = sorted(choice.items(), key=lambda item: bits_of(item[1]))
    schemes = {site.result.name: scheme for site, scheme in by_width if isinstance(site, Node)}
    return [{"name": name, "dtype": type_name(scheme)} for name, scheme in schemes.items()]
