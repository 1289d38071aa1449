"""Calls a hook through pluggy, on chosen plugins and in their order."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from traceback import walk_tb
from types import FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import pluggy

from .. import hookspecs
from .._errors import CircleError, PluginError, describe, unknown
from .discovery import Entry


class _Manager(pluggy.PluginManager):
    """Most names of a plugin are no hooks, and inspecting those is a tenth of a short run."""

    def __init__(self) -> None:
        super().__init__("circle_core")

    def parse_hookimpl_opts(self, plugin: object, name: str) -> Any:
        return super().parse_hookimpl_opts(plugin, name) if _may_be_hook(plugin, name) else None

    def parse_hookspec_opts(self, module_or_class: Any, name: str) -> Any:
        is_candidate = _may_be_hook(module_or_class, name)
        return super().parse_hookspec_opts(module_or_class, name) if is_candidate else None


def _may_be_hook(owner: object, name: str) -> bool:
    if isinstance(owner, ModuleType) and name in vars(owner):
        return isinstance(vars(owner)[name], FunctionType | MethodType)
    return not name.startswith("__")


class Hooks:
    """The hook specs and implementations of all plugins."""

    def __init__(self) -> None:
        self.manager = _Manager()
        self.manager.add_hookspecs(hookspecs)
        self._callers: dict[tuple[Any, ...], pluggy.HookCaller] = {}

    def call(
        self, hook: str, plugins: Iterable[Entry], around: Iterable[Entry] = (), /, **arguments: Any
    ) -> Any:
        """What pluggy gives. Of the plugins `around`, only wrappers take part."""
        chosen = {each.plugin_name: each for each in self._implementations(hook)}
        owners = [(entry, chosen[entry.name]) for entry in plugins if entry.name in chosen]
        for entry in around:
            found = chosen.get(entry.name)
            if found and _wraps(found) and (entry, found) not in owners:
                owners.append((entry, found))
        try:
            return self._caller(hook, [each for _, each in owners], bool(arguments))(**arguments)
        except (Exception, SystemExit) as error:
            if arguments and isinstance(error, CircleError | MemoryError):
                raise
            frames = [frame.f_code for frame, _ in walk_tb(error.__traceback__)]
            running = [entry for entry, each in owners if each.function.__code__ in frames]
            culprit = (running or [entry for entry, _ in owners])[0]
            raise PluginError(f"{culprit} failed in {hook}: {describe(error)}") from error

    def is_wrapped(self, hook: str) -> bool:
        return any(map(_wraps, self._implementations(hook)))

    def misspelt(self) -> Iterable[tuple[str, Exception]]:
        """Each plugin with a hook that nobody has specified, and the complaint."""
        callers = vars(self.manager.hook)
        known = [name for name, caller in callers.items() if caller.has_spec()]
        for name in sorted(callers.keys() - known):
            for each in self._implementations(name):
                if not each.optionalhook:
                    yield each.plugin_name, unknown("hook", name, known)

    def _implementations(self, hook: str) -> list[pluggy.HookImpl]:
        caller = getattr(self.manager.hook, hook, None)
        return caller.get_hookimpls() if caller else []

    def _caller(self, hook: str, chosen: Sequence[pluggy.HookImpl], has_arguments: bool) -> Any:
        """pluggy's order is that of registration, so each order needs a manager of its own."""
        spec = getattr(getattr(self.manager.hook, hook, None), "spec", None)
        is_first_result = bool(spec and spec.opts["firstresult"])
        if not chosen:
            return lambda **_: None if is_first_result else []
        if not (has_arguments or is_first_result or chosen[1:] or _wraps(chosen[0])):
            return lambda: [answer] if (answer := chosen[0].function()) is not None else []
        if (hook, *chosen) not in self._callers:
            manager = _Manager()
            if spec:
                manager.add_hookspecs(type("Specs", (), {hook: staticmethod(spec.function)}))
            # It calls the last one first: right where the later plugin wins, but not for observers.
            for each in reversed(chosen) if has_arguments and not is_first_result else chosen:
                manager.register(SimpleNamespace(**{hook: each.function}), each.plugin_name)
            self._callers[hook, *chosen] = getattr(manager.hook, hook)
        return self._callers[hook, *chosen]


def _wraps(implementation: pluggy.HookImpl) -> bool:
    return implementation.wrapper or implementation.hookwrapper
