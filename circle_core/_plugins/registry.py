"""The installed plugins, found by entry point."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

import pluggy

from .. import hookspecs
from .._errors import CircleError, PluginError, UsageError, describe, unknown
from .._files.formats import BUILTIN_FORMATS, FileFormat
from .._passes.base import Pass
from .._passes.targets import BUILTIN_TARGETS, Target
from .declarations import API_VERSION, Option, Plugin
from .discovery import Package, entry_points


class Entry:
    """One installed plugin. If it cannot be used, `fault` says why."""

    def __init__(self, name: str, package: Package | None = None) -> None:
        self.name = name
        self.module: object = None
        self.facts = Plugin()
        self.fault = ""
        self._package = package

    def __str__(self) -> str:
        return f"plugin {self.name!r} ({self.package})" if self.package else f"plugin {self.name!r}"

    @property
    def package(self) -> str:
        """The name and version of the distribution that holds it."""
        return str(self._package or "")

    @property
    def is_builtin(self) -> bool:
        """Whether it came with circle-run. This matters only to what the user is told."""
        return self._package is not None and self._package.key == "circle_run"


class Registry:
    """A set of plugins. One that is broken is a warning, until a run asks for it.

    Args:
        plugins: Modules, or other objects with hooks, by name.
        installed: Whether to add those that entry points name.
    """

    def __init__(
        self, plugins: Mapping[str, object] | None = None, *, installed: bool = True
    ) -> None:
        self.entries: dict[str, Entry] = {}
        self.warnings: list[str] = []
        self._manager = pluggy.PluginManager("circle_core")
        self._manager.add_hookspecs(hookspecs)
        self._answers: dict[tuple[str, str], Any] = {}
        found = [(Entry(name), _constant(module)) for name, module in (plugins or {}).items()]
        if installed:
            found += [(Entry(point.name, point.package), point.load) for point in entry_points()]
        for entry, load in sorted(found, key=lambda pair: pair[0].name):
            self._add(entry, load)
        self.warnings += [
            f"{entry} {entry.fault}" for entry in self.entries.values() if entry.fault
        ]
        self._find_misspelt_hooks()

    @staticmethod
    @cache
    def default() -> Registry:
        """The installed plugins, found once."""
        return Registry()

    @property
    def usable(self) -> list[str]:
        return [name for name, entry in self.entries.items() if not entry.fault]

    def entry(self, name: str, needed_by: object = None) -> Entry:
        """The plugin that a run asks for."""
        if name not in self.entries:
            if needed_by:
                raise PluginError(
                    f"{needed_by} requires the plugin {name!r}, which is not installed"
                )
            raise unknown("plugin", name, self.entries)
        entry = self.entries[name]
        if entry.fault:
            raise PluginError(f"{entry} {entry.fault}")
        return entry

    def ask(self, plugin: str, hook: str) -> Any:
        """What one plugin's hook gives, or None if it has no such hook."""
        if (plugin, hook) not in self._answers:
            caller = getattr(self._manager.hook, hook, None)
            own = (
                [impl for impl in caller.get_hookimpls() if impl.plugin_name == plugin]
                if caller
                else []
            )
            try:
                self._answers[plugin, hook] = own[0].function() if own else None
            except Exception as error:
                raise PluginError(
                    f"{self.entries[plugin]} failed in {hook}: {describe(error)}"
                ) from error
        return self._answers[plugin, hook]

    def everywhere(self, hook: str) -> list[tuple[str, Any]]:
        """The items that all plugins give, each with its plugin. A hook that fails is a warning."""
        items = []
        for plugin in self.usable:
            try:
                items += [(plugin, item) for item in self.ask(plugin, hook) or ()]
            except PluginError as error:
                self._answers.pop((plugin, hook), None)
                if str(error) not in self.warnings:
                    self.warnings.append(str(error))
        return items

    def named(
        self, kind: str, name: str, hook: str, builtin: Iterable[Any] = ()
    ) -> tuple[str, Any]:
        """The one item called `name` among all that `hook` gives, with its plugin."""
        items = [*(("", item) for item in builtin), *self.everywhere(hook)]
        found = [
            (plugin, item) for plugin, item in items if item.name.lower() == name.strip().lower()
        ]
        if not found:
            raise unknown(kind, name, (item.name for _, item in items))
        if any(item != found[0][1] for _, item in found):
            raise self.clash(kind, name, [plugin for plugin, _ in found])
        return found[0]

    def clash(self, kind: str, name: str, plugins: Iterable[str]) -> PluginError:
        owners = " and ".join(str(self.entries.get(plugin, "the core")) for plugin in plugins)
        return PluginError(f"the {kind} {name!r} is defined by both {owners}")

    def passes(self, plugin: str) -> list[type[Pass]]:
        passes = list(self.ask(plugin, "circle_passes") or ())
        for given in passes:
            if not (isinstance(given, type) and issubclass(given, Pass) and hasattr(given, "name")):
                raise PluginError(
                    f"{self.entries[plugin]} gives {given!r}, not a Pass class with a `name`"
                )
        return passes

    def options(self) -> list[Option]:
        return [option for _, option in self.everywhere("circle_options")]

    def targets(self) -> list[Target]:
        return [*BUILTIN_TARGETS, *(target for _, target in self.everywhere("circle_targets"))]

    def target(self, name: str) -> tuple[str, Target]:
        return self.named("target", name, "circle_targets", BUILTIN_TARGETS)

    def formats(self) -> list[FileFormat]:
        return [*BUILTIN_FORMATS, *(found for _, found in self.everywhere("circle_formats"))]

    def call(self, hook: str, plugins: Iterable[str], **arguments: Any) -> Any:
        """Calls a hook that takes arguments, as pluggy does, on just these plugins."""
        chosen = set(plugins)
        left_out = [each for name, each in self._manager.list_name_plugin() if name not in chosen]
        try:
            return self._manager.subset_hook_caller(hook, left_out)(**arguments)
        except (CircleError, MemoryError):
            raise
        except Exception as error:
            raise PluginError(
                f"{self._culprit(hook, error)} failed in {hook}: {describe(error)}"
            ) from error

    def _culprit(self, hook: str, error: Exception) -> Entry | str:
        from traceback import walk_tb

        running = {frame.f_code for frame, _ in walk_tb(error.__traceback__)}
        for impl in getattr(self._manager.hook, hook).get_hookimpls():
            if impl.function.__code__ in running:
                return self.entries[impl.plugin_name]
        return "a plugin"

    def _add(self, entry: Entry, load: Callable[[], object]) -> None:
        first = self.entries.setdefault(entry.name, entry)
        try:
            entry.module = load()
            if entry is first:
                self._register(entry)
        except Exception as error:
            cause = error.__cause__ if isinstance(error, PluginError) else None
            entry.fault = f"failed to load: {describe(cause or error)}"
        if entry is not first:
            packages = sorted(other.package or "the caller" for other in (first, entry))
            first.fault = f"is provided by both {' and '.join(packages)}; uninstall one"
        elif entry.facts.api != API_VERSION:
            entry.fault = (
                f"needs version {entry.facts.api} of the plugin API; this is {API_VERSION}"
            )

    def _register(self, entry: Entry) -> None:
        self._manager.register(entry.module, entry.name)
        facts = self.ask(entry.name, "circle_plugin") or Plugin()
        if not isinstance(facts, Plugin):
            raise UsageError("circle_plugin must return a Plugin")
        entry.facts = facts
        if specs := self.ask(entry.name, "circle_hookspecs"):
            self._manager.add_hookspecs(specs)

    def _find_misspelt_hooks(self) -> None:
        callers = vars(self._manager.hook)
        known = [name for name, caller in callers.items() if caller.has_spec()]
        for name in sorted(callers.keys() - known):
            for impl in callers[name].get_hookimpls():
                if not impl.optionalhook:
                    self.warnings.append(
                        f"{self.entries[impl.plugin_name]}: {unknown('hook', name, known)}"
                    )


def _constant(module: object) -> Callable[[], object]:
    return lambda: module
