"""What the passes of one run share."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from .._edit.builder import Builder
from .._errors import CircleError, PluginError, describe
from .._ir.graph import Graph
from .._ir.inference import Inference
from .._ir.module import Module
from .._ir.node import Node
from .._ir.visitor import OpTable
from .base import Pass
from .report import Report
from .targets import CIRCLE, Target

if TYPE_CHECKING:
    from .._plugins.registry import Registry
    from .._run.pipeline import Pipeline
    from .._run.planning import Step

T = TypeVar("T")


class OutOfChanges(BaseException):
    """Ends a run early. It is no `Exception`, so that no pass takes it for a failure."""


class Context:
    """One run: what was asked for, the plugins' tables, and the report so far.

    Attributes:
        pipeline: The request.
        plugins: The names of the run's plugins, in order.
        options: The value of every installed plugin's options, by name.
        steps: The plan.
    """

    _outside_any_run: ClassVar[Callable[..., Context]]
    """Planning supplies this, since it takes the installed plugins."""

    def __init__(
        self, pipeline: Pipeline, registry: Registry, plugins: Sequence[str], target: Target
    ) -> None:
        self.pipeline, self.registry, self.plugins, self.target = (
            pipeline,
            registry,
            plugins,
            target,
        )
        self.steps: tuple[Step, ...] = ()
        self.report = Report()
        self.options: dict[str, Any] = {
            option.name: option.default for option in registry.options()
        }
        for name, given in pipeline.options.items():
            _, option = registry.named("option", name, "circle_options")
            self.options[name] = option.default if given is None else option.parse(given)
        self._tables: dict[str, OpTable[Any]] = {}
        self._states: dict[Any, Any] = {}
        self._explained: Sequence[str] = ()
        self._change_limit: int | None = None
        self._shows_progress = False

    @staticmethod
    def standalone(*passes: str, target: Target | str = CIRCLE, **options: Any) -> Context:
        """A context outside any run, with the tables of all installed plugins.

        Args:
            passes: The names of the passes that count as requested.
        """
        return Context._outside_any_run(passes, target, options)

    def collect(self, hook: str) -> list[Any]:
        """The items that the run's plugins give for a hook without arguments, in their order."""
        return [item for plugin in self.plugins for item in self.registry.ask(plugin, hook) or ()]

    def table(self, hook: str) -> OpTable[Any]:
        """The mappings by operator that the run's plugins give for a hook, merged."""
        if hook not in self._tables:
            table = self._tables[hook] = OpTable()
            for plugin in self.plugins:
                table.update(self.registry.ask(plugin, hook) or {})
        return self._tables[hook]

    @cached_property
    def inference(self) -> Inference:
        return Inference(self.table("circle_shape_rules"), self.table("circle_type_rules"))

    def builder(self, graph: Graph, before: Node | None = None) -> Builder:
        return Builder(graph, self.inference, before)

    def state(self, make: Callable[[Context], T]) -> T:
        """`make(context)`, called once in a run: the place for what several passes share."""
        if make not in self._states:
            self._states[make] = make(self)
        state: T = self._states[make]
        return state

    def warn(self, message: str) -> None:
        if message not in self.report.warnings:
            self.report.warnings.append(message)

    def note(self, message: str) -> None:
        """Adds a line to the summary."""
        self.report.notes.append(message)

    def progress(self, items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
        """Goes through `items`. A command shows on the terminal how far it has come."""
        if not self._shows_progress:
            return iter(items)
        from .progress import with_progress

        return with_progress(items, label, total)

    def replay(self, module: Module, changes: int) -> None:
        """Runs the plan on `module`, a copy of the input, and stops after that many changes.

        With `report.changes` this finds the change at which something first went wrong.
        """
        self.pipeline._replay(self, module, changes)

    def _count_change(self, changer: Pass) -> None:
        self.report.changes.append(changer.name)
        if len(self.report.changes) == self._change_limit:
            raise OutOfChanges

    def _note_decline(self, rewrite: Pass, node: Node, reason: Exception) -> None:
        if rewrite.name in self._explained:
            line = f"{rewrite.name} leaves {node}: {reason}"
            if line not in self.report.declined:
                self.report.declined.append(line)

    def _blame(self, culprit: Pass, error: Exception, node: Node | None = None) -> Exception:
        """The error to show for one that escaped a pass."""
        if isinstance(error, CircleError | MemoryError):
            return error
        owners = [
            each.plugin for step in self.steps for each in step.passes if each.kind is type(culprit)
        ]
        owner = f" of {self.registry.entries[owners[0]]}" if owners else ""
        place = f" at {node}" if node else ""
        blamed = PluginError(f"the pass {culprit.name}{owner} failed{place}: {describe(error)}")
        blamed.__cause__ = error
        return blamed

    @contextlib.contextmanager
    def _blaming(self, culprit: Pass) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise self._blame(culprit, error)  # noqa: B904
