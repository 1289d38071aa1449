"""What a run did."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any


class Report:
    """What a run did. It prints as the command's summary.

    Attributes:
        changes: The name of the pass behind each change, in order. Each rewrite is one change.
        seconds: The time that each pass took.
        notes: Lines that plugins added to the summary.
        facts: Figures that plugins added for programs to read, by topic.
        declined: For the passes to explain, each near match and why it was left.
        runs_on: Of the run's target and those that it is portable to, each that runs the result.
    """

    def __init__(self) -> None:
        self.operators_before = self.operators_after = 0
        self.bytes_before: int | None = None
        self.bytes_after: int | None = None
        self.changes: list[str] = []
        self.seconds: defaultdict[str, float] = defaultdict(float)
        self.notes: list[str] = []
        self.facts: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.declined: list[str] = []
        self.runs_on: list[str] = []
        self._is_only_notes = False

    def __str__(self) -> str:
        return "\n".join(self.lines())

    @property
    def counts(self) -> Counter[str]:
        """The number of changes that each pass made."""
        return Counter(self.changes)

    def lines(self, *, timed: bool = False) -> list[str]:
        """The summary. If `timed`, it also gives the changes and the time of each pass."""
        lines = [] if self._is_only_notes else list(self._figures())
        counts = self.counts
        for name in sorted(self.seconds if timed else (), key=lambda name: -counts[name]):
            lines.append(f"{1000 * self.seconds[name]:9.1f} ms{counts[name]:9,}  {name}")
        return [*lines, *self.declined, *self.notes]

    def _figures(self) -> Iterator[str]:
        if self.bytes_before is not None and self.bytes_after is not None:
            share = f" ({self.bytes_after / self.bytes_before:.0%})"
            yield f"bytes      {self.bytes_before:,} -> {self.bytes_after:,}{share}"
        yield f"operators  {self.operators_before:,} -> {self.operators_after:,}"
        if self.runs_on:
            yield f"runs on    {', '.join(self.runs_on)}"

    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        counts = self.counts
        return {
            "version": 1,
            "operators": {"before": self.operators_before, "after": self.operators_after},
            "bytes": {"before": self.bytes_before, "after": self.bytes_after},
            "passes": {
                name: {"changes": counts[name], "seconds": round(seconds, 6)}
                for name, seconds in self.seconds.items()
            },
            "runs_on": self.runs_on,
            "declined": self.declined,
            "notes": self.notes,
            "warnings": self.warnings,
            "facts": self.facts,
        }
