"""State that the application feeds back from an output to an input, such as a KV cache."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypeVar

from circle_core import Graph, Module, Shape, UsageError, ops, unknown

from .slots import Reader, Slot, Writer

Port = TypeVar("Port", Reader, Writer)

_DIRECTIONS = {
    "in", "input", "inputs", "out", "output", "outputs", "past", "present", "old", "new", "prev",
    "previous", "next", "init", "initial", "final", "updated", "n",
}  # fmt: skip
_STATES = {
    "state", "states", "cache", "kv", "key", "keys", "value", "values", "hidden", "cell", "memory",
    "h", "c",
}  # fmt: skip
"""`state_in` and `state_out` are a pair, and `image_in` and `image_out` are not."""


def external_slots(module: Module, named: Mapping[str, str] | None) -> list[Slot]:
    """The pairs that the model shows, and the `named` ones. An empty mapping means none at all."""
    if named is not None and not named:
        return []
    inputs, outputs = dict(_names(module, Reader)), dict(_names(module, Writer))
    by_stem: defaultdict[tuple[str, Shape], Slot] = defaultdict(lambda: Slot("", is_external=True))
    for reader, names in inputs.items():
        by_stem[_stem(names[0]), reader.value.shape].readers.append(reader)
    for writer, names in outputs.items():
        by_stem[_stem(names[0]), writer.value.shape].writers.append(writer)
    slots = [slot for (stem, _), slot in by_stem.items() if stem and slot.readers and slot.writers]
    for slot in _updated_in_place(outputs):
        slots = _joined(slots, slot)

    for before, after in (named or {}).items():
        slot = Slot("", _find("input", before, inputs), _find("output", after, outputs), True)
        if len({port.value.dtype for port in slot.ports}) > 1:
            raise UsageError(f"{before!r} and {after!r} cannot be one state: their types differ")
        slots = _joined(slots, slot)
    for slot in slots:
        slot.title = f"{inputs[slot.readers[0]][0]}={outputs[slot.writers[0]][0]}"
    return slots


def _updated_in_place(outputs: Iterable[Writer]) -> Iterator[Slot]:
    """An output that is an input with some rows replaced is a cache, whatever the two are called."""
    for writer in outputs:
        graph, update = writer.owner, writer.value.producer
        assert isinstance(graph, Graph)
        if isinstance(update, ops.DynamicUpdateSlice) and update.values[0] in graph.inputs:
            reader = Reader(graph, graph.inputs.index(update.values[0]))
            yield Slot("", [reader], [writer], is_external=True)


def _joined(slots: list[Slot], new: Slot) -> list[Slot]:
    """`slots` with a new one, which takes in all that have an input or an output of its own."""
    apart = []
    for slot in slots:
        if {*slot.readers} & {*new.readers} or {*slot.writers} & {*new.writers}:
            new.readers = list(dict.fromkeys(new.readers + slot.readers))
            new.writers = list(dict.fromkeys(new.writers + slot.writers))
        else:
            apart.append(slot)
    return [*apart, new]


def _names(module: Module, kind: type[Port]) -> Iterator[tuple[Port, list[str]]]:
    """Each input or output of the signatures, with its aliases and then its tensor's name."""
    for index in dict.fromkeys([0, *(signature.graph for signature in module.signatures)]):
        graph = module.graphs[index]
        own = [signature for signature in module.signatures if signature.graph == index]
        tables = [signature.inputs if kind is Reader else signature.outputs for signature in own]
        for position, value in enumerate(graph.inputs if kind is Reader else graph.outputs):
            aliases: list[str] = [
                alias for table in tables for alias in table if table[alias] == position
            ]
            yield kind(graph, position), [*aliases, value.name]


def _stem(name: str) -> str:
    """The name of a state without the words that tell before from after; any other as it is."""
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", name.removesuffix(":0"))
    plain = re.sub("^([hc])_?[0n]$", r"\1", spaced.lower())  # PyTorch's h0 and hn
    words = re.findall(r"[a-z]+|\d+", plain.replace("past_key_values", "past"))
    if _STATES.isdisjoint(words):
        return name
    return " ".join(word for word in words if word not in _DIRECTIONS)


def _find(kind: str, name: str, ports: Mapping[Port, list[str]]) -> list[Port]:
    if found := [port for port, names in ports.items() if name in names]:
        return found
    raise unknown(kind, name, {names[0] for names in ports.values()})
