"""Deals the sources out to a model's signatures, and their samples into streams."""

from __future__ import annotations

import copy
import itertools
import os
from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from typing import Any

from circle_core import Context, Module, UsageError

from ..settings import Settings
from ..variables import writes_variables
from .files import Reader, warn_of_idle_settings
from .fitting import DataError, Interface, Sample
from .objects import read_object
from .sources import Source, replayable, sources_of


class DataSet:
    """Samples for a model's main graph, each a list with an array of the right type per input.

    `entries` has a data set like this for each signature.

    Args:
        source: A path, an array, a mapping of arrays, an iterable of samples, or a function that
            gives such an iterable. Or several of these: as `Streams`, or by the signatures' keys.
        format: How to read a path, if not by its extension.
        context: Has the settings for pictures, tables and state, and takes the warnings.

    Attributes:
        graph: The index of the graph that takes the samples.
        keeps_state: Whether a sample finds the model's variables as the one before left them.
    """

    def __init__(
        self,
        source: Any,
        module: Module,
        format: str | None = None,
        *,
        context: Context | None = None,
    ) -> None:
        self._sources, self._format, self._context = sources_of(source, module), format, context
        graphs = dict.fromkeys([0, *(signature.graph for signature in module.signatures)])
        self._interfaces = {graph: Interface(module, graph) for graph in graphs}
        self.graph = 0
        self.keeps_state = keeps_state(module, context)

    def __iter__(self) -> Iterator[Sample]:
        return map(itemgetter(1), self._numbered())

    def streams(self) -> Iterator[Iterator[Sample]]:
        """The runs of samples that share a `State`. Unless it `keeps_state`, each has one sample."""
        if not self.keeps_state:
            return (iter([sample]) for sample in self)
        numbered = itertools.groupby(self._numbered(), itemgetter(0))
        return (map(itemgetter(1), stream) for _, stream in numbered)

    @property
    def entries(self) -> dict[int, DataSet]:
        """By the index of its graph, the samples of each signature that has some."""
        entries = {graph: copy.copy(self) for graph, sources in self._dealt.items() if sources}
        for graph, entry in entries.items():
            entry.graph = graph
        return entries

    @property
    def _keys_without_samples(self) -> list[str]:
        """The keys of the signatures that have no samples."""
        empty = (graph for graph, sources in self._dealt.items() if not sources)
        return [key for graph in empty for key in self._interfaces[graph].keys]

    @cached_property
    def _dealt(self) -> dict[int, list[Source]]:
        """A source without a key goes to each signature that it fits, and that has none by key."""
        if len(self._interfaces) == 1:
            return {0: self._sources}
        dealt = {
            graph: [source for source in self._sources if source.signature in interface.keys]
            for graph, interface in self._interfaces.items()
        }
        others = [graph for graph in dealt if not dealt[graph] and self._interfaces[graph].inputs]
        for source in (source for source in self._sources if source.signature is None):
            for graph in self._takers(source, others):
                dealt[graph].append(source)
        for graph, interface in self._interfaces.items():
            if not interface.inputs:
                dealt[graph] = dealt[graph] or [Source([[]])]
        return dealt

    def _takers(self, source: Source, graphs: list[int]) -> list[int]:
        """Those of `graphs` that the source's first sample fits."""
        takers, faults = [], {}
        for graph in graphs:
            try:
                next(self._read(source, graph))
                takers.append(graph)
            except DataError as fault:
                faults[self._interfaces[graph].title] = fault
        if takers:
            return takers
        if len(faults) > 1 and len({str(fault) for fault in faults.values()}) == 1:
            raise faults.popitem()[1]  # no signature is to blame, as when the file is missing
        reasons = (f"{title}: {fault}" for title, fault in faults.items())
        raise DataError(f"{_name_of(source)} fits no signature that is without samples", *reasons)

    def _numbered(self) -> Iterator[tuple[int, Sample]]:
        """Each sample with the number of its stream.

        A source is a stream. So is a file with several samples in a folder or a list.
        """
        interface = self._interfaces[self.graph]
        if not self._dealt[self.graph]:
            raise DataError(f"there are no samples for {interface.title}, which takes {interface}")
        stream = 0
        for source in self._dealt[self.graph]:
            has_ended = True
            for _, part in itertools.groupby(self._read(source, self.graph), itemgetter(0)):
                first_two = list(itertools.islice(part, 2))
                is_whole = len(first_two) > 1
                stream += has_ended or is_whole
                has_ended = is_whole
                for _, sample in itertools.chain(first_two, part):
                    yield stream, sample

    def _read(self, source: Source, graph: int) -> Iterator[tuple[Path | None, Sample]]:
        """Each sample with the file that holds it."""
        interface, content = self._interfaces[graph], source.content
        samples: Iterator[tuple[Path | None, Sample]]
        if isinstance(content, str | os.PathLike):
            samples = Reader(interface, self._context).read(Path(content), self._format)
        else:
            warn_of_idle_settings(self._context, "objects")
            samples = ((None, sample) for sample in read_object(content, interface))
        if (first := next(samples, None)) is None:
            raise DataError(f"{_name_of(source)} has no samples; the model takes {interface}")
        yield first
        yield from samples


def _name_of(source: Source) -> str:
    return str(source.content) if isinstance(source.content, str | os.PathLike) else "the data"


def keeps_state(module: Module, context: Context | None) -> bool:
    """Whether a sample finds the model's variables as the one before left them."""
    asked = context.settings(Settings).state if context else None
    return asked == "keep" if asked else writes_variables(module)


def samples_of(context: Context, module: Module) -> DataSet:
    """The run's `--data`, which may be read any number of times."""
    data = context.state(_RunsData)
    if data.given is None:
        raise UsageError("calibration needs samples of the model's input: give --data FILE")
    samples = DataSet(data.given, module, context.settings(Settings).data_format, context=context)
    if not data.is_used and (missing := samples._keys_without_samples):
        context.note(f"data       none for the signature {' and '.join(missing)}")
    data.is_used = True
    return samples


def is_unused(context: Context) -> bool:
    """Whether the run was given `--data` that nothing has asked for."""
    data = context.state(_RunsData)
    return data.given is not None and not data.is_used


class _RunsData:
    def __init__(self, context: Context) -> None:
        self.given = replayable(context.settings(Settings).data)
        self.is_used = False
