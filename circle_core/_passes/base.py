"""What a pass is."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

from .._edit.transaction import Transaction
from ..ops import Custom

if TYPE_CHECKING:
    from .._ir.graph import Graph
    from .._ir.module import Module
    from .._ir.node import Node
    from .context import Context


class Phase(enum.IntEnum):
    """The parts of a run, in order. Repeating passes of neighbouring phases still form one group."""

    PREPARE = enum.auto()
    OPTIMISE = enum.auto()
    LOWER = enum.auto()
    CALIBRATE = enum.auto()
    QUANTIZE = enum.auto()
    REFINE = enum.auto()
    FINISH = enum.auto()
    VERIFY = enum.auto()


def as_names(given: Sequence[str]) -> tuple[str, ...]:
    """`("fuse")` lacks its comma, and is not meant letter by letter."""
    return (given,) if isinstance(given, str) else tuple(given)


class Pass:
    """A named change to a model, or a check of it. Its docstring is its manual.

    Override `run` to work on each subgraph, or `run_module` to see the whole model.
    """

    name: ClassVar[str]
    also_known_as: ClassVar[str] = ""
    """What other tools call it, such as ONE's class."""
    default: ClassVar[bool] = True
    """Whether choosing its plugin runs it. Otherwise it must be asked for by name."""
    lossy: ClassVar[bool] = False
    """Whether it changes the model's results. Then it never runs by default."""
    changes_interface: ClassVar[bool] = False
    """Whether it is meant to change the model's inputs or outputs, so that a check must allow it."""
    repeats: ClassVar[bool] = False
    """Whether it runs, with its repeating neighbours in the plan, until none changes anything."""
    phase: ClassVar[Phase | None] = None
    """When it runs, if not in its plugin's phase."""
    needs: ClassVar[tuple[str, ...]] = ()
    """What it builds on, such as "ranges". The run's passes that provide it go first."""
    provides: ClassVar[tuple[str, ...]] = ()
    requires: ClassVar[tuple[str, ...]] = ()
    """Passes that are added to the run, and go first."""
    after: ClassVar[tuple[str, ...]] = ()
    """Passes or plugins that go first if they are in the run. This overrides the plugins' order."""
    before: ClassVar[tuple[str, ...]] = ()
    replaces: ClassVar[str] = ""
    """A pass whose place it takes, wherever that one would run, in runs that have its plugin."""
    extends: ClassVar[str] = ""
    """A pass that it directly follows: it runs when that one does, and is skipped with it."""

    def __init_subclass__(cls, **arguments: Any) -> None:
        super().__init_subclass__(**arguments)
        for declaration in ("needs", "provides", "requires", "after", "before"):
            if declaration in vars(cls):
                setattr(cls, declaration, as_names(getattr(cls, declaration)))

    def __init__(self, context: Context | None = None) -> None:
        """Without a context it stands alone, and has the tables of all installed plugins."""
        if context is None:
            from .context import Context

            context = Context.standalone(self.name)
        self.context = context

    @classmethod
    def wanted(cls, context: Context) -> bool:
        """Whether it runs when its plugin is chosen. Override this to depend on an option."""
        return cls.default and not cls.lossy

    @cached_property
    def requested(self) -> bool:
        """Whether it was asked for by name, and so should act even where that doesn't pay."""
        names = self.name.lower(), self.replaces.rpartition(":")[2]
        return not self.context._requested.isdisjoint(names)

    def transaction(self, node: Node, *others: Node) -> Transaction:
        """Begins an edit of these nodes, under the rules that every rewrite keeps."""
        context = self.context
        # A target takes custom operators on trust, so it cannot be said to have run them before.
        nodes = node, *others
        is_custom = Custom.code in [each.code for each in nodes]
        kept = () if is_custom or self._is_opted_into else context._kept_targets
        note = partial(context._note_decline, self)
        delegate = None if self.requested else context.target._fast_forms
        targets = [context.target, *kept]
        return Transaction(nodes, context.inference, targets, note, delegate)

    @cached_property
    def _is_opted_into(self) -> bool:
        """Whether the user has chosen it, and so may lose other runtimes that the model ran on."""
        registry, kind = self.context.registry, type(self)
        defaults = (name for name in self.context.plugins if registry.entries[name].facts.default)
        is_usual = any(kind in registry.passes(name) for name in defaults)
        return self.requested or (self.context.is_named(kind) and not is_usual)

    def run(self, graph: Graph) -> bool:
        """Works on one subgraph. True only if something changed."""
        raise NotImplementedError(f"{type(self).__name__} defines no `run` for a single graph")

    def run_module(self, module: Module) -> bool:
        """Works on the whole model. True only if something changed."""
        changes = [self.run(graph) for graph in module.graphs]
        return any(changes)
