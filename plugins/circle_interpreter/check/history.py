"""The versions of the model during a run, and the search among them for the pass at fault."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import takewhile

from circle_core import Array, CircleError, Context, Graph, Module, Step

from .comparison import Incomparable, Outcome, outcomes
from .runners import Runner, Version


class History:
    """Follows a run.

    Attributes:
        original: The input, or the same with its inputs resized: samples must fit the result.
        lossless: The last version that should still give the original's results.
        lossy: The versions after each later step that changed the model.
    """

    original: Version
    lossless: Version
    final: Version

    def __init__(self, context: Context) -> None:
        self.context = context
        self._passes = {kind.name: kind for kind in context.passes}
        self.lossy: list[Version] = []

    @property
    def is_lossy(self) -> bool:
        return bool(self.lossy)

    def before_run(self, module: Module) -> None:
        self._input = self.original = self.lossless = self._snapshot(module)

    def before_step(self, step: Step, module: Module) -> None:
        if not self.is_lossy and any(each.kind.lossy for each in step.passes):
            self.lossless = self._snapshot(module)

    def after_step(self, module: Module) -> None:
        if self._lossless_changes() < len(self.context.report.changes):
            self.lossy.append(self._snapshot(module))
        elif self._has_resized_inputs(module):
            self.original = self.lossless = self._snapshot(module)

    def after_run(self, module: Module) -> None:
        self.final = Version(module, len(self.context.report.changes))
        lossless_changes = self._lossless_changes()
        if lossless_changes == self.final.changes:
            self.lossless = self.final
            return
        self.lossy = [
            *(each for each in self.lossy if each.changes < self.final.changes),
            self.final,
        ]
        if lossless_changes > self.lossless.changes:
            # No hook sees a group between its lossless changes and its first lossy one.
            self.lossless = self._replayed(lossless_changes)

    def outcomes(
        self,
        before: Graph,
        sample: Sequence[Array],
        expected: Sequence[Array],
        version: Version,
        runner: Runner,
    ) -> list[Outcome]:
        """Runs a version on a sample for which the original graph `before` gave `expected`."""
        new_interface = self.changes_interface(version)
        return list(outcomes(before, runner, sample, expected, new_interface=new_interface))

    def changes_interface(self, version: Version) -> bool:
        return version.changes > self._changes_to_same_interface

    def blame(
        self, fault_of: Callable[[Version], str | None], deed: str, fault: str
    ) -> CircleError:
        """Replays ever fewer changes, to find the one that gave the lossless version its fault."""
        faults: dict[int, str | None] = {}

        def is_wrong(changes: int) -> bool:
            try:
                faults[changes] = fault_of(self._replayed(changes))
            except Incomparable:
                return False
            return faults[changes] is not None

        first = self.original.changes + 1
        changes = bisect.bisect_left(range(self.lossless.changes + 1), True, lo=first, key=is_wrong)
        if changes > self.lossless.changes:
            return CircleError(f"check failed: a pass {deed}, and didn't say so: {fault}")
        culprit = self.context.report.changes[changes - 1]
        return CircleError(
            f"check failed: the pass {culprit} {deed}: {faults[changes]}",
            f"nothing was written; --skip {culprit} leaves the pass out",
        )

    def blame_any(
        self, fault_of: Callable[[Version], str | None], deed: str, fault: str
    ) -> CircleError:
        """The same for a fault of the final version, which lossy passes may have caused too."""
        if not self.is_lossy or fault_of(self.lossless):
            return self.blame(fault_of, deed, fault)
        # Halfway through quantization no model is sound, so only the last sound version tells.
        sound = next((each for each in reversed(self.lossy[:-1]) if not fault_of(each)), None)
        names = dict.fromkeys(self.context.report.changes[(sound or self.lossless).changes :])
        culprit = f"{'one of the passes' if len(names) > 1 else 'the pass'} {', '.join(names)}"
        return CircleError(f"check failed: {culprit} {deed}: {fault}", "nothing was written")

    @cached_property
    def _changes_to_same_interface(self) -> int:
        return self._changes_before(lambda name: self._passes[name].changes_interface)

    def _lossless_changes(self) -> int:
        return self._changes_before(lambda name: self._passes[name].lossy)

    def _changes_before(self, is_it: Callable[[str], bool]) -> int:
        later = self.context.report.changes[self.original.changes :]
        return self.original.changes + len(list(takewhile(lambda name: not is_it(name), later)))

    def _has_resized_inputs(self, module: Module) -> bool:
        later = self.context.report.changes[self.original.changes :]
        if not any(self._passes[name].changes_interface for name in later):
            return False
        pairs = zip(self.original.module.main.inputs, module.main.inputs, strict=False)
        return any(old.shape != new.shape for old, new in pairs)

    def _snapshot(self, module: Module) -> Version:
        return Version(module.copy(), len(self.context.report.changes))

    def _replayed(self, changes: int) -> Version:
        module = self._input.module.copy()
        self.context.replay(module, changes)
        return Version(module, changes)
