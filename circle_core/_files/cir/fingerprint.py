"""Tells whether a text was edited, since a memory plan that no longer fits would corrupt results."""

import zlib

from ..._ir.module import Module
from ..origin import DESCRIBING_GRAPHS


def describes_graphs(module: Module) -> bool:
    """Whether some of its metadata are true only of the graphs as they are."""
    return not DESCRIBING_GRAPHS.isdisjoint(dict(module.metadata))


def fingerprint(module: Module) -> str:
    """Of the operators, and of the tensors with their numbers. Names and constants may change."""
    parts: list[object] = []
    for graph, tensors in zip(module.graphs, module._origin.tensors, strict=True):
        number = {value: position for position, value in enumerate(tensors)}.get
        parts += [(str(value.type), value.is_stored, bool(value.is_variable)) for value in tensors]
        parts += [list(map(number, side)) for side in (graph.inputs, graph.outputs)]
        parts += [(node.kind, node.callees(), list(map(number, node.values))) for node in graph]
    return f"{zlib.crc32(ascii(parts).encode()):08x}"
