"""Pipelines: a request for plugins, passes, a target and options, and the running of it."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Mapping
from types import ModuleType
from typing import Any

from .._files.formats import FileFormat, choose_format
from .._files.opening import open_model
from .._files.output import StrPath, atomic_output, is_same_file
from .._ir.module import Module
from .._passes.context import Context
from .._passes.report import Report
from .._passes.targets import Target
from .._plugins.order import order_plugins
from .._plugins.registry import Registry
from .advice import idle_options, volunteers
from .execution import execute
from .outputs import claim_files, output_format, save_pipeline_file, write_result
from .planning import DEFAULT, Step, plan

Names = str | Iterable[str]
"""Names in a list, or in one string with commas between them. Their case doesn't matter."""
PluginNames = StrPath | ModuleType | Iterable[StrPath | ModuleType]
"""`Names`, among which a plugin that isn't installed goes by its file, or by its module."""


def _names(given: PluginNames) -> tuple[str, ...]:
    is_single = isinstance(given, str | os.PathLike | ModuleType)
    items: Any = [given] if is_single else given
    texts = (item.__name__ if isinstance(item, ModuleType) else os.fspath(item) for item in items)
    words = (word.strip() for text in texts for word in text.split(","))
    # A path or a module has a dot, and keeps its case.
    names = (word if "." in word else word.lower() for word in words)
    return tuple(name for name in names if name not in ("", "none"))


@dataclasses.dataclass(frozen=True, init=False)
class Pipeline:
    """What to do to a model. With no plugins and no passes named, that is the default run.

    Attributes:
        plugins: Run just these plugins' default passes, and what they require; none if empty.
            `default` stands for all plugins of the default run. A Python file, or the name of a
            module, adds a plugin that isn't installed.
        passes: Run these single passes, and what their plugins require.
        skip: Passes and plugins to leave out.
        target: The runtime to optimise for; by default that of the output's format.
        options: Values of the plugins' options, by name.
    """

    plugins: tuple[str, ...] | None
    passes: tuple[str, ...]
    skip: tuple[str, ...]
    target: str | None
    options: Mapping[str, Any]
    _file = ""
    """The pipeline file that it comes from."""
    _untrusted = frozenset[str]()
    """The plugins that this file names, unless they may be local ones."""

    def __init__(
        self,
        *,
        plugins: PluginNames | None = None,
        passes: Names = (),
        skip: Names = (),
        target: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        vars(self).update(
            plugins=None if plugins is None else _names(plugins),
            passes=_names(passes),
            skip=_names(skip),
            target=target,
            options=dict(options or {}),
        )

    @property
    def has_defaults(self) -> bool:
        """Whether the plugins of the default run take part."""
        return not self.passes if self.plugins is None else DEFAULT in self.plugins

    @staticmethod
    def load(path: StrPath, *, allow_local_plugins: bool = False) -> Pipeline:
        """Reads a pipeline file.

        Args:
            allow_local_plugins: Whether it may name plugins that aren't installed, and so run code.
        """
        from .pipeline_file import read_fields

        pipeline = Pipeline(**read_fields(path))
        untrusted = () if allow_local_plugins else pipeline.plugins or ()
        vars(pipeline).update(_file=os.fspath(path), _untrusted=frozenset(untrusted))
        return pipeline

    def to_toml(self) -> str:
        """The text of a pipeline file."""
        from .pipeline_file import fields_as_toml

        return fields_as_toml(vars(self))

    def save(self, path: StrPath) -> None:
        """Writes a pipeline file."""
        text = self.to_toml()
        with atomic_output(path) as file:
            file.write(text.encode())

    def replace(self, **changes: Any) -> Pipeline:
        """A pipeline that differs in these fields. `options` are added to the present ones."""
        options = {**self.options, **changes.pop("options", {})}
        twin = dataclasses.replace(self, options=options, **changes)
        vars(twin).update(_file=self._file, _untrusted=self._untrusted)
        return twin

    def pinned(self, output: StrPath = "", *, registry: Registry | None = None) -> Pipeline:
        """The same request for that output, with nothing left to what happens to be installed."""
        registry = self._registry(registry)
        plugins: Names | None = self.plugins
        if self.has_defaults:
            defaults = (
                name
                for name, entry in registry.entries.items()
                if entry.facts.default and name not in registry._local_names.values()
            )
            names = dict.fromkeys([*defaults, *(self.plugins or ())])
            plugins = [name for name in names if name not in (DEFAULT, *self.skip)]
        return self.replace(plugins=plugins, target=self._target_for(None, output, registry))

    def plan(self, *, registry: Registry | None = None) -> tuple[Step, ...]:
        """The steps that a run would take."""
        return plan(self, self._registry(registry), self.target or "circle").steps

    def run(
        self,
        module: Module,
        *,
        registry: Registry | None = None,
        explain: Names = (),
        dump: StrPath | None = None,
        max_changes: int | None = None,
        progress: bool = False,
        verify_each: bool = False,
    ) -> Report:
        """Changes `module` in place.

        Args:
            registry: The plugins to choose from, if not the installed ones.
            explain: Rewrites whose near matches the report should list, with the reasons.
            dump: A folder for the text form of the input, and of the model after each step.
            max_changes: Stop after this many changes, to see the model in between.
            progress: Whether long work shows its progress on standard error.
            verify_each: Whether to verify the model after each step, and not only at the end.
        """
        registry = self._registry(registry)
        found = next((each for each in registry._formats() if each.suffix == module.format), None)
        target = self._target_for(found, "", registry)
        context = plan(self._with_front_end(found), registry, target)
        context.files.source_format = found
        claim_files(context, None, None)
        with context.files._all_or_nothing():
            return _carry_out(context, module, explain, dump, max_changes, progress, verify_each)

    def run_file(
        self,
        source: StrPath,
        output: StrPath | None = None,
        *,
        registry: Registry | None = None,
        save_pipeline: StrPath | None = None,
        **settings: Any,
    ) -> tuple[Module, Report]:
        """Reads `source`, does `run` with `settings`, and writes `output` if one is given.

        No file appears or changes unless the whole run succeeds.

        Args:
            save_pipeline: A pipeline file to write as well, which repeats this run.
        """
        registry = self._registry(registry)
        formats = registry._formats(among=registry._scope(self).named)
        is_in_place = output is not None and is_same_file(source, output)
        found, build = open_model(source, formats, detached=is_in_place)
        target = self._target_for(found, output or "", registry)
        only_inspects = output is None and self._only_inspects(registry)
        pipeline = (self.replace(plugins=()) if only_inspects else self)._with_front_end(found)
        context = plan(pipeline.replace(target=target), registry, target)
        files, report = context.files, context.report
        files.source_format, report._is_only_notes = found, only_inspects
        claim_files(context, source, output)
        if output is not None:
            files.output_format = output_format(context, output, found.suffix, formats)
        with files._all_or_nothing():
            if save_pipeline is not None:
                pinned = self.replace(target=target).pinned(registry=registry)
                save_pipeline_file(files, pinned, save_pipeline)
            report.bytes_before = os.path.getsize(source) or None  # a pipe has none
            if output is not None and not any(kind.lossy for kind in context.passes):
                files._reserve(output, report.bytes_before or 0)  # the size will hardly change
            module = build(context)
            _carry_out(context, module, **settings)
            if output is not None:
                write_result(context, module, output)
        return module, report

    def _registry(self, given: Registry | None) -> Registry:
        """The plugins to choose from, those too that the request names by file or module."""
        words = [word for word in self.plugins or () if word != DEFAULT]
        return (given or Registry.default())._with_local(words, self._untrusted)

    def _with_front_end(self, source: FileFormat | None) -> Pipeline:
        """A front end's passes finish its translation, so its plugin joins the run."""
        if source is None or not source.translate:
            return self
        defaults = [DEFAULT] if self.has_defaults else []
        return self.replace(plugins=[*defaults, *(self.plugins or ()), source._plugin])

    def _only_inspects(self, registry: Registry) -> bool:
        """Whether it asks for nothing but a look at the model."""
        owners = [
            plugin for _, plugin, _, held in registry._scope(self).given() if held is not False
        ]
        is_bare = self.plugins is None and not self.passes and bool(owners)
        return is_bare and all(registry.entries[plugin].facts.inspects for plugin in owners)

    def _replay(self, context: Context, module: Module, changes: int) -> None:
        again = Context(self, context.registry, context.plugins, context.target)
        again.steps, again.passes = context.steps, context.passes
        again.files = context.files._for_rehearsal()
        execute(again, module, observed=False, max_changes=changes)

    def _target_for(self, source: FileFormat | None, output: StrPath, registry: Registry) -> str:
        """The target that was named; else that of the output's format; else of the input's."""
        if self.target:
            return self.target
        if source and not output:
            return source.target
        return choose_format(output, source.suffix if source else "", registry._formats()).target


def _carry_out(
    context: Context,
    module: Module,
    explain: Names = (),
    dump: StrPath | None = None,
    max_changes: int | None = None,
    progress: bool = False,
    verify_each: bool = False,
) -> Report:
    context._explained, context._shows_progress = _names(explain), progress
    for name in context._explained:
        context.registry.named("pass", name, "circle_passes", among=context.plugins)
    report = context.report
    report.warnings += [*context.registry.warnings, *idle_options(context)]
    report.notes += volunteers(context)
    report.operators_before = module.operator_count
    execute(context, module, dump=dump, max_changes=max_changes, verify_each=verify_each)
    report.operators_after = module.operator_count
    return report


def _standalone(
    passes: Names, target: Target | str, local: PluginNames, options: Mapping[str, Any]
) -> Context:
    registry = Registry.default()._with_local(_names(local))
    plugins, _ = order_plugins(registry, registry.usable)
    if isinstance(target, str):
        _, target = registry.target(target)
    context = Context(Pipeline(passes=passes, options=options), registry, plugins, target)
    context._explained = _names(passes)
    return context


Context._outside_any_run = _standalone


def run(
    source: StrPath,
    output: StrPath | None = None,
    *,
    plugins: PluginNames | None = None,
    passes: Names = (),
    skip: Names = (),
    target: str | None = None,
    **options: Any,
) -> Report:
    """Does what `circle-run` does. Plugins' flags are keywords, as in `quantize="int8"`."""
    pipeline = Pipeline(plugins=plugins, passes=passes, skip=skip, target=target, options=options)
    return pipeline.run_file(source, output)[1]
