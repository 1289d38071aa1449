"""The installed plugins, and what they offer."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from .._errors import PluginError, UsageError, describe, unknown
from .._files.formats import BUILTIN_FORMATS, FileFormat, blaming
from .._ir.visitor import OpTable
from .._passes.base import Pass
from .._passes.targets import Target
from .declarations import API_VERSION, Option, Plugin
from .discovery import OWN_PACKAGE, Entry, installed_plugins
from .hooks import Hooks
from .scope import Scope
from .settings import options_of

if TYPE_CHECKING:
    from .._run.pipeline import Pipeline

T = TypeVar("T")

_ITEMS = {"circle_options": Option, "circle_targets": Target, "circle_formats": FileFormat}
_STAND_INS = [
    Target(each.target, f"whatever a {each.suffix} file holds") for each in BUILTIN_FORMATS
]
"""The formats' targets, for when no plugin describes them."""


class Registry:
    """A set of plugins. One that is broken is a warning, until a run asks for it.

    Args:
        plugins: Modules, or other objects with hooks, by name.
        installed: Whether to add those that entry points name.
    """

    def __init__(
        self, plugins: Mapping[str, object] | None = None, *, installed: bool = True
    ) -> None:
        warnings: list[str] = []
        found = [Entry(name, partial(_itself, module)) for name, module in (plugins or {}).items()]
        found += installed_plugins(warnings.append) if installed else ()
        self._load(found, warnings)

    def _load(self, found: list[Entry], warnings: list[str]) -> None:
        self.entries: dict[str, Entry] = {}
        self.warnings = list(warnings)
        self._found = [copy.copy(entry) for entry in found], warnings
        self._local_names: dict[str, str] = {}
        """The names of the plugins that a request gives by file or module."""
        self._hooks = Hooks()
        self._answers: dict[tuple[str, str], Any] = {}
        self._passes: dict[str, list[type[Pass]]] = {}
        self._taken = {entry.name for entry in found if not entry.is_builtin}
        for entry in sorted(found, key=lambda entry: (not entry.is_builtin, entry.name)):
            self._add(entry)
        self.entries = dict(sorted(self.entries.items()))
        self.warnings += [f"{each} {each.fault}" for each in self.entries.values() if each.fault]
        self.warnings += [f"{self.entries[name]}: {why}" for name, why in self._hooks.misspelt()]

    @staticmethod
    @cache
    def default() -> Registry:
        """The installed plugins, found once."""
        return Registry()

    @property
    def usable(self) -> list[str]:
        """The names of the plugins that have loaded."""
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

    def call(self, hook: str, plugins: Iterable[str], **arguments: Any) -> Any:
        """Calls a hook as pluggy does, on just these plugins."""
        return self._hooks.call(hook, [self.entries[name] for name in plugins], **arguments)

    def ask(self, plugin: str, hook: str) -> Any:
        """What one plugin's hook gives, or None if it has no such hook."""
        if (plugin, hook) not in self._answers:
            answer = self.call(hook, [plugin])
            self._answers[plugin, hook] = answer[0] if answer else None
        return self._answers[plugin, hook]

    def everywhere(self, hook: str) -> list[tuple[str, Any]]:
        """The items that all plugins give, each with its plugin. A hook that fails is a warning."""
        return self._offers(hook, self.usable)

    def named(
        self,
        kind: str,
        name: str,
        hook: str,
        builtin: Iterable[Any] = (),
        *,
        among: Collection[str] = (),
    ) -> tuple[str, Any]:
        """The item called `name` or `plugin:name` among all that `hook` gives, with its plugin.

        A bare name is looked for `among` these plugins, then in the built-in ones, then in
        `builtin`, and only then in all others.
        """
        wanted = name.strip().lower()
        for tier in self._tiers(among):
            if tier is None:
                items = [("", item) for item in builtin]
            else:
                items = self._offers(
                    hook, [each for each in tier if self._may_offer(each, hook, wanted)]
                )
            found = [
                (plugin, item)
                for plugin, item in items
                if wanted in (item.name.lower(), f"{plugin}:{item.name}".lower())
            ]
            if any(item != found[0][1] for _, item in found):
                raise self.clash(kind, name, [plugin for plugin, _ in found])
            if found:
                return found[0]
        known = [*builtin, *(item for _, item in self.everywhere(hook))]
        raise unknown(kind, name, {item.name for item in known})

    def clash(self, kind: str, name: str, plugins: Iterable[str]) -> PluginError:
        """The error for a name that several plugins define."""
        owners = " and ".join(str(self.entries.get(plugin, "the core")) for plugin in plugins)
        return PluginError(f"the {kind} {name!r} is defined by both {owners}")

    def passes(self, plugin: str) -> list[type[Pass]]:
        """Those that one plugin lists."""
        if plugin not in self._passes:
            self._passes[plugin] = self._as_passes(plugin, self.ask(plugin, "circle_passes") or ())
        return list(self._passes[plugin])

    def options(self) -> list[Option]:
        """Those of all plugins."""
        return [option for _, option in self.everywhere("circle_options")]

    def targets(self) -> list[Target]:
        """All that `--target` may name."""
        given = [target for _, target in self.everywhere("circle_targets")]
        names = {target.name for target in given}
        return [*(target for target in _STAND_INS if target.name not in names), *given]

    def target(self, name: str, *, among: Collection[str] = ()) -> tuple[str, Target]:
        """The target of that name, with its plugin. See `named`."""
        return self.named("target", name, "circle_targets", _STAND_INS, among=among)

    def formats(self, *, among: Collection[str] = ()) -> list[FileFormat]:
        """Circle and TFLite, then those of the plugins, in the order in which `named` looks."""
        return list(self._formats(among))

    def _formats(self, among: Collection[str] = ()) -> Iterable[FileFormat]:
        """The same, but the plugins are asked only once a search gets past the first two."""

        def search() -> Iterator[FileFormat]:
            yield from BUILTIN_FORMATS
            plugins = [plugin for tier in self._tiers(among) for plugin in tier or ()]
            for name, each in self._offers("circle_formats", plugins):
                yield blaming(each, name, self.entries[name])

        return _Repeatable(search)

    def _may_offer(self, plugin: str, hook: str, wanted: str) -> bool:
        declared = self.entries[plugin].facts.targets if hook == "circle_targets" else ()
        return not declared or wanted.rpartition(":")[2] in map(str.lower, declared)

    def _settings(self, plugin: str) -> list[Option]:
        """The options that stand for its settings, which a run without flags never loads."""
        entry = self.entries[plugin]
        if entry._settings is None:
            settings = self.ask(plugin, "circle_settings")
            try:
                entry._settings = options_of(settings) if settings else []
            except Exception as error:
                raise PluginError(f"{entry} has bad settings: {describe(error)}") from error
        return entry._settings

    @property
    def _builtin(self) -> list[str]:
        return [name for name in self.usable if self.entries[name].is_builtin]

    def _with_local(self, words: Iterable[str], untrusted: Collection[str] = ()) -> Registry:
        """This registry, or a wider one if some of the words name a file or a module.

        Args:
            untrusted: Those of the words that may name only an installed plugin.
        """
        strangers = [word for word in words if self._resolved(word) not in self.entries]
        if not strangers:
            return self
        from .local import local_plugin

        local = {word: entry for word in strangers if (entry := local_plugin(word))}
        if refused := [word for word in local if word in untrusted]:
            raise UsageError(
                f"the pipeline file names {refused[0]}, which is not an installed plugin",
                "if you trust that code, --allow-local-plugins runs it",
            )
        found, warnings = self._found
        wider = copy.copy(self)
        wider._load([*map(copy.copy, found), *local.values()], warnings)
        wider._local_names = self._local_names | {word: each.name for word, each in local.items()}
        for word, entry in local.items():
            if wider.entry(entry.name) and not wider._hooks.manager.get_hookcallers(entry.module):
                nearest = unknown("plugin", word, self.entries)
                raise UsageError(f"{word} has no function with @hookimpl", *nearest.lines)
        return wider

    def _resolved(self, word: str) -> str:
        return self._local_names.get(word, word)

    def _scope(self, pipeline: Pipeline) -> Scope:
        return Scope(self, pipeline)

    def _tiers(self, among: Collection[str]) -> list[list[str] | None]:
        """The plugins by whose names count first. None is the place of the core."""
        others = [name for name in self.usable if not self.entries[name].is_builtin]
        named = [name for name in others if name in among]
        return [named, self._builtin, None, [name for name in others if name not in among]]

    def _table(self, hook: str, plugins: Iterable[str]) -> OpTable[Any]:
        answers = reversed(self.call(hook, plugins))
        return OpTable(entry for answer in answers for entry in answer.items())

    def _unbundled(self, names: Iterable[str]) -> list[str]:
        """The names, each followed by those that it stands for."""
        unbundled = []
        for name in map(self._resolved, names):
            unbundled += [name, *(self.entries[name].facts.bundles if name in self.entries else ())]
        return unbundled

    def _wrapped_passes(self, plugin: str, run: Iterable[str]) -> list[type[Pass]]:
        """A plugin's passes, as the wrappers of a run's plugins leave them."""
        if not self._hooks.is_wrapped("circle_passes"):
            return self.passes(plugin)
        around = [self.entries[name] for name in run]
        answers = self._hooks.call("circle_passes", [self.entries[plugin]], around)
        own = {getattr(kind, "name", None): kind for kind in self.passes(plugin)}
        given = self._as_passes(plugin, [kind for answer in answers for kind in answer])
        # A hook may make its classes anew at each call, and the plan has those of the first.
        return [
            own[kind.name] if repr(kind) == repr(own.get(kind.name)) else kind for kind in given
        ]

    def _as_passes(self, plugin: str, given: Any) -> list[type[Pass]]:
        passes: list[Any] = list(given) if isinstance(given, Iterable) else [None]
        for kind in passes:
            if not (isinstance(kind, type) and issubclass(kind, Pass) and hasattr(kind, "name")):
                raise PluginError(
                    f"{self.entries[plugin]} gives {kind!r}, not a Pass class with a `name`"
                )
        return passes

    def _offers(self, hook: str, plugins: Sequence[str]) -> list[tuple[str, Any]]:
        items = []
        for plugin in plugins:
            try:
                items += [(plugin, item) for item in self._items(plugin, hook)]
            except PluginError as error:
                self._warn(str(error))
        return items

    def _items(self, plugin: str, hook: str) -> Sequence[Any]:
        if hook == "circle_passes":
            return self.passes(plugin)
        items = self.ask(plugin, hook) or ()
        if not isinstance(items, Collection) or not all(
            isinstance(item, _ITEMS.get(hook, object)) for item in items
        ):
            raise PluginError(f"{self.entries[plugin]} gives {items!r} for {hook}")
        return [*items, *self._settings(plugin)] if hook == "circle_options" else [*items]

    def _warn(self, message: str) -> None:
        if message not in self.warnings:
            self.warnings.append(message)

    def _add(self, entry: Entry) -> None:
        if entry.is_builtin:
            entry.name = self._builtin_name(entry.name)
        first = self.entries.setdefault(entry.name, entry)
        if entry is not first:
            packages = sorted(other.package or "the caller" for other in (first, entry))
            first.fault = f"is provided by both {' and '.join(packages)}; uninstall one"
            return
        try:
            with contextlib.redirect_stdout(sys.stderr):  # the model may be going there
                self._register(entry)
        except (Exception, SystemExit) as error:
            cause = error.__cause__ if isinstance(error, PluginError) else None
            entry.fault = f"failed to load: {describe(cause or error)}"
        if entry.facts.api != API_VERSION:
            entry.fault = (
                f"needs version {entry.facts.api} of the plugin API; this is {API_VERSION}"
            )

    def _register(self, entry: Entry) -> None:
        entry.module = entry._load()
        self._hooks.manager.register(entry.module, entry.name)
        facts = self.ask(entry.name, "circle_plugin") or Plugin()
        if not isinstance(facts, Plugin):
            raise UsageError("circle_plugin must return a Plugin")
        if entry.is_builtin:
            lists = "requires", "after", "before", "bundles", "uses"
            renamed: Any = {key: map(self._builtin_name, getattr(facts, key)) for key in lists}
            facts = dataclasses.replace(facts, **renamed)
        entry.facts = facts
        if specs := self.ask(entry.name, "circle_hookspecs"):
            self._hooks.manager.add_hookspecs(specs)

    def _builtin_name(self, name: str) -> str:
        """Another package keeps a name that it has, lest a new built-in plugin break it."""
        return f"{OWN_PACKAGE}:{name}" if name in self._taken else name


class _Repeatable(Iterable[T]):
    """A generator that starts afresh for each loop."""

    def __init__(self, generate: Callable[[], Iterator[T]]) -> None:
        self._generate = generate

    def __iter__(self) -> Iterator[T]:
        return self._generate()


def _itself(module: object) -> object:
    return module
