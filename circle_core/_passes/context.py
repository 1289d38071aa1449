"""What the passes of one run share."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from .._edit.builder import Builder
from .._errors import CircleError, PluginError, describe
from .._files.run_files import RunFiles
from .._ir.graph import Graph
from .._ir.inference import Inference
from .._ir.module import Module
from .._ir.node import Node
from .._ir.visitor import OpTable
from .base import Pass
from .report import Report
from .targets import Target

if TYPE_CHECKING:
    from .._plugins.registry import Registry
    from .._run.pipeline import Pipeline, PluginNames
    from .._run.planning import Step

T = TypeVar("T")
Subject = TypeVar("Subject", Graph, Module)


class OutOfChanges(BaseException):
    """Ends a run early. It is no `Exception`, so that no pass takes it for a failure."""


class Context:
    """One run: what was asked for, the plugins' tables, and the report so far.

    Attributes:
        pipeline: The request.
        plugins: The names of the run's plugins, in order.
        files: What the run reads and writes. A pass writes a file with `files.write`.
        steps: The plan.
        passes: Those of the plan; while it is being made, those that are in it so far.
    """

    _outside_any_run: ClassVar[Callable[..., Context]]
    """Planning supplies this, since it takes the installed plugins."""

    def __init__(
        self, pipeline: Pipeline, registry: Registry, plugins: Sequence[str], target: Target
    ) -> None:
        self.pipeline, self.registry = pipeline, registry
        self.plugins, self.target = plugins, target
        self.steps: tuple[Step, ...] = ()
        self.passes: Sequence[type[Pass]] = ()
        self.report, self.files = Report(), RunFiles()
        self._scope = registry._scope(pipeline)
        if pipeline.options:
            self.options = self._scope.option_values()  # so that a bad one is refused now
        self._requested = {name.rpartition(":")[2] for name in pipeline.passes}
        self._kept_targets = target.portable_to
        self._analyses: dict[tuple[Any, Any], tuple[object, Any]] = {}
        self._tables: dict[str, OpTable[Any]] = {}
        self._states: dict[Any, Any] = {}
        self._explained: Sequence[str] = ()
        self._change_limit: int | None = None
        self._shows_progress = False

    @cached_property
    def options(self) -> dict[str, Any]:
        """The value of every installed plugin's options, by name."""
        return self._scope.option_values()

    @staticmethod
    def standalone(
        *passes: str, target: Target | str = "circle", plugins: PluginNames = (), **options: Any
    ) -> Context:
        """A context outside any run, with the tables of all installed plugins.

        Args:
            passes: The names of the passes that count as requested.
            plugins: Others that aren't installed, each by its file or its module.
        """
        return Context._outside_any_run(passes, target, plugins, options)

    def aside(self, **options: Any) -> Context:
        """A context with the run's plan and other options, for trying passes out unreported."""
        twin = copy.copy(self)
        twin.options = self.options | options
        twin.report, twin.files = Report(), self.files._for_rehearsal()
        twin._states, twin._analyses = {}, {}
        twin._change_limit, twin._shows_progress = None, False
        return twin

    def settings(self, kind: type[T]) -> T:
        """The run's values of a plugin's settings."""
        has_only_defaults = "options" not in vars(self)
        return kind() if has_only_defaults else self._scope.settings(kind, self.options)

    def is_named(self, kind: type[Pass]) -> bool:
        """Whether the request names the pass or its plugin."""
        named = (self.registry.passes(plugin) for plugin in self._scope.plugins)
        return kind.name in self._requested or any(kind in passes for passes in named)

    def collect(self, hook: str, *, builtin: bool = False) -> list[Any]:
        """The items that the run's plugins give for a hook without arguments, in their order.

        Args:
            builtin: Whether the built-in plugins count even if they are not in the run.
        """
        answers = self.registry.call(hook, self._in_reach if builtin else self.plugins)
        return [item for answer in reversed(answers) for item in answer]

    def table(self, hook: str) -> OpTable[Any]:
        """The mappings by operator that the run's plugins give for a hook, merged."""
        if hook not in self._tables:
            self._tables[hook] = self.registry._table(hook, self.plugins)
        return self._tables[hook]

    @property
    def _in_reach(self) -> list[str]:
        return list(dict.fromkeys([*self.registry._builtin, *self.plugins]))

    @cached_property
    def inference(self) -> Inference:
        """The shape and type rules of the run's plugins."""
        return Inference(self.table("circle_shape_rules"), self.table("circle_type_rules"))

    def builder(self, graph: Graph, before: Node | None = None) -> Builder:
        """Adds nodes to the graph: in front of that one, or else at the end."""
        return Builder(graph, self.inference, before)

    def state(self, make: Callable[[Context], T]) -> T:
        """`make(context)`, called once in a run: the place for what several passes share."""
        if make not in self._states:
            self._states[make] = make(self)
        state: T = self._states[make]
        return state

    def analysis(self, compute: Callable[[Subject], T], subject: Subject) -> T:
        """`compute(subject)`, remembered until a node is edited or a pass reports a change."""
        graphs = subject.graphs if isinstance(subject, Module) else [subject]
        stamp = len(self.report.changes), [graph._edited for graph in graphs]
        if self._analyses.get((compute, subject), (None,))[0] != stamp:
            self._analyses[compute, subject] = stamp, compute(subject)
        result: T = self._analyses[compute, subject][1]
        return result

    def warn(self, message: str) -> None:
        """Adds a warning to the report, unless it is there already."""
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
        owner = f" of {self.registry.entries[owners[0]]}" if any(owners) else ""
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
