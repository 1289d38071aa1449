"""What the names in a request mean. A package that it doesn't ask for has no say in that."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import CircleError, unknown
from .declarations import Option

if TYPE_CHECKING:
    from .._run.pipeline import Pipeline
    from .registry import Registry

T = TypeVar("T")


class Scope:
    """The plugins that a request asks for, and every plugin's options as it sees them.

    Attributes:
        plugins: Those that it lists.
        named: These, the owners of its passes and its target, and all that they require.
    """

    def __init__(self, registry: Registry, pipeline: Pipeline) -> None:
        self.registry, self.pipeline = registry, pipeline
        listed = registry._unbundled(pipeline.plugins or ())
        self.plugins = [name for name in listed if name in registry.usable]
        self.named: set[str] = set()
        if registry.usable != registry._builtin:
            self._find_named()

    @cached_property
    def options(self) -> dict[str, tuple[str, Option]]:
        """Each with its plugin. The key is its name, or `plugin:name` if another has that.

        This loads the settings of all plugins, so a request that sets no option does without it.
        """
        options: dict[str, tuple[str, Option]] = {}
        for tier in filter(None, self.registry._tiers(self.named)):
            for plugin, option in self.registry._offers("circle_options", tier):
                key = f"{plugin}:{option.name}" if option.name in options else option.name
                options[key] = plugin, option
        return options

    def given(self) -> Iterator[tuple[str, str, Option, Any]]:
        """The key, plugin, option and value of each option that the request sets."""
        if not self.pipeline.options:
            return
        keys = {f"{plugin}:{option.name}": key for key, (plugin, option) in self.options.items()}
        for name, held in self.pipeline.options.items():
            key = keys.get(name, name)
            if key not in self.options:
                raise unknown("option", name, self.options)
            plugin, option = self.options[key]
            if held is not None:
                yield key, plugin, option, option.parse(held)

    def option_values(self) -> dict[str, Any]:
        defaults = {key: option.default for key, (_, option) in self.options.items()}
        return defaults | {key: held for key, _, _, held in self.given()}

    def settings(self, kind: type[T], values: Mapping[str, Any]) -> T:
        import attrs

        registry = self.registry
        owner = next(
            (name for name in registry.usable if registry.ask(name, "circle_settings") is kind), ""
        )
        found = {}
        for field in attrs.fields(kind):  # type: ignore[arg-type]
            bare = values.get(field.name, field.default)
            found[field.name] = values.get(f"{owner}:{field.name}", bare)
        return kind(**found)

    def seen_by(self, plugin: str) -> Pipeline:
        """The request, in which the names of the plugin's options mean its own."""
        if not self.pipeline.options:
            return self.pipeline
        options = dict(self.pipeline.options)
        for key, (owner, option) in self.options.items():
            if owner == plugin:
                if key != option.name:
                    options.pop(option.name, None)
                if f"{plugin}:{option.name}" in options:
                    options[option.name] = options[f"{plugin}:{option.name}"]
        return dataclasses.replace(self.pipeline, options=options)

    def _find_named(self) -> None:
        registry, pipeline = self.registry, self.pipeline
        for name, entry in registry.entries.items():
            joins = entry.facts.default and pipeline.has_defaults and name not in pipeline.skip
            if joins or name in self.plugins:
                self._add(name)
        wanted = [
            ("circle_targets", pipeline.target),
            *(("circle_passes", name) for name in pipeline.passes),
        ]
        for hook, own_name in wanted:
            with contextlib.suppress(CircleError):  # planning reports it
                if own_name:
                    plugin, item = registry.named("", own_name, hook, among=self.named)
                    for name in (plugin, *getattr(item, "plugins", ())):
                        self._add(name)

    def _add(self, name: str) -> None:
        if name in self.registry.entries and name not in self.named:
            self.named.add(name)
            for required in self.registry.entries[name].facts.requires:
                self._add(required)
