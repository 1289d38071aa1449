"""Pipelines: a request for plugins, passes, a target and options, and the running of it."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._files.formats import choose_format, open_model, write_model
from .._files.output import StrPath
from .._ir.module import Module
from .._passes.context import Context
from .._passes.report import Report
from .._passes.targets import Target
from .._plugins.order import order_plugins
from .._plugins.registry import Registry
from .execution import execute
from .planning import DEFAULT, Step, plan

Names = str | Iterable[str]
"""Names in a list, or in one string with commas between them. Their case doesn't matter."""


def _names(given: Names) -> tuple[str, ...]:
    listed = given if isinstance(given, str) else ",".join(given)
    words = (word.strip() for word in listed.lower().split(","))
    return tuple(word for word in words if word not in ("", "none"))


@dataclasses.dataclass(frozen=True, init=False)
class Pipeline:
    """What to do to a model. With no plugins and no passes named, that is the default run.

    Attributes:
        plugins: Run just these plugins' default passes, and what they require; none if empty.
            `default` stands for all plugins of the default run.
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

    def __init__(
        self,
        *,
        plugins: Names | None = None,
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
    def load(path: StrPath) -> Pipeline:
        """Reads a pipeline file."""
        from .pipeline_file import read_fields

        return Pipeline(**read_fields(path))

    def save(self, path: StrPath) -> None:
        """Writes a pipeline file."""
        from .pipeline_file import write_fields

        write_fields(vars(self), path)

    def replace(self, **changes: Any) -> Pipeline:
        """A pipeline that differs in these fields. `options` are added to the present ones."""
        options = {**self.options, **changes.pop("options", {})}
        return dataclasses.replace(self, options=options, **changes)

    def pinned(self, output: StrPath = "", *, registry: Registry | None = None) -> Pipeline:
        """The same request for that output, with nothing left to what happens to be installed."""
        registry = registry or Registry.default()
        plugins: Names | None = self.plugins
        if self.has_defaults:
            defaults = (name for name, entry in registry.entries.items() if entry.facts.default)
            names = dict.fromkeys([*defaults, *(self.plugins or ())])
            plugins = [name for name in names if name not in (DEFAULT, *self.skip)]
        return self.replace(plugins=plugins, target=self._target_for("", output, registry))

    def plan(self, *, registry: Registry | None = None) -> tuple[Step, ...]:
        """The steps that a run would take."""
        return plan(self, registry or Registry.default(), self.target or "circle").steps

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
        registry = registry or Registry.default()
        context = plan(self, registry, self._target_for(module.format, "", registry))
        return _carry_out(context, module, explain, dump, max_changes, progress, verify_each)

    def run_file(
        self,
        source: StrPath,
        output: StrPath | None = None,
        *,
        registry: Registry | None = None,
        **settings: Any,
    ) -> tuple[Module, Report]:
        """Reads `source`, does `run` with `settings`, and writes `output` if one is given."""
        registry = registry or Registry.default()
        formats = registry.formats(among=registry._scope(self).named)
        found, build = open_model(source, formats)
        pipeline = self.replace(target=self._target_for(found.suffix, output or "", registry))
        if found.translate:
            plugins = [DEFAULT] if self.has_defaults else []
            pipeline = pipeline.replace(plugins=[*plugins, *(self.plugins or ()), found._plugin])
        assert pipeline.target is not None
        context = plan(pipeline, registry, pipeline.target)
        module, size = build(context), os.path.getsize(source)
        report = _carry_out(context, module, **settings)
        report.bytes_before = size or None  # a pipe has none
        if output is not None:
            written = choose_format(output, module.format, formats)
            report.bytes_after = write_model(module, output, written, report.warnings.append)
        return module, report

    def _replay(self, context: Context, module: Module, changes: int) -> None:
        again = Context(self, context.registry, context.plugins, context.target)
        again.steps, again.passes = context.steps, context.passes
        execute(again, module, observed=False, max_changes=changes)

    def _target_for(self, suffix: str, output: StrPath, registry: Registry) -> str:
        """The target that was named; else that of the output's format; else of the input's."""
        return self.target or choose_format(output, suffix, registry.formats()).target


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
    report.warnings += [*context.registry.warnings, *_idle_options(context)]
    report.notes += _volunteers(context)
    report.operators_before = module.operator_count
    execute(context, module, dump=dump, max_changes=max_changes, verify_each=verify_each)
    report.operators_after = module.operator_count
    return report


def _standalone(passes: Names, target: Target | str, options: Mapping[str, Any]) -> Context:
    registry = Registry.default()
    plugins, _ = order_plugins(registry, registry.usable)
    if isinstance(target, str):
        _, target = registry.target(target)
    context = Context(Pipeline(passes=passes, options=options), registry, plugins, target)
    context._explained = _names(passes)
    return context


Context._outside_any_run = _standalone


def _idle_options(context: Context) -> Iterator[str]:
    """A warning for each option that is given, and that nothing in the run will read."""
    passes = {kind.name for kind in context.passes}

    def holds(condition: str) -> bool:
        name, _, wanted = condition.partition("=")
        held = context.options.get(name)
        return name in passes or (
            held == wanted if wanted else held is not None and held is not False
        )

    for _, plugin, option, held in context._scope.given():
        if held is False or (isinstance(held, str | int | float | None) and held == option.default):
            continue
        if option.needs and not any(map(holds, option.needs)):
            needs = (
                "--" + each.replace("_", "-").replace("=", " ")
                if each.partition("=")[0] in context.options
                else f"the pass {each}"
                for each in option.needs
            )
            yield f"{option.flag} has no effect without {' or '.join(needs)}"
        elif plugin not in context.plugins:
            yield f"{option.flag} has no effect: its plugin {plugin} is not in the run"


def _volunteers(context: Context) -> list[str]:
    """A line for each plugin of another package that has added itself to the default run."""
    if not context.pipeline.has_defaults:
        return []
    entries = (context.registry.entries[name] for name in context.plugins)
    return [
        f"{entry} runs by default"
        for entry in entries
        if entry.facts.default and not entry.is_builtin
    ]


def run(
    source: StrPath,
    output: StrPath | None = None,
    *,
    plugins: Names | None = None,
    passes: Names = (),
    skip: Names = (),
    target: str | None = None,
    **options: Any,
) -> Report:
    """Does what `circle-run` does. Plugins' flags are keywords, as in `quantize="int8"`."""
    pipeline = Pipeline(plugins=plugins, passes=passes, skip=skip, target=target, options=options)
    return pipeline.run_file(source, output)[1]
