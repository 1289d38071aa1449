"""ONE's profile data: which operators of the first model each operator of this one stands for."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator

from circle_core import Graph, ModelError, Module, Node

SOURCE_TABLE = "ONE_source_table"
OPERATOR_TABLE = "ONE_op_table"


@contextlib.contextmanager
def tracing_origins(module: Module) -> Iterator[None]:
    """Writes both tables for the main graph as the block leaves it. Earlier tables carry over."""
    graph, tables = module.main, dict(module.metadata)
    if SOURCE_TABLE in tables and OPERATOR_TABLE in tables:
        sources, by_index = tables[SOURCE_TABLE], decode_origins(tables[OPERATOR_TABLE])
    else:
        sources = _encode_sources([node.result.name if node.results else "" for node in graph])
        by_index = {index: {index} for index in range(len(graph))}
    originals = [
        (node, [result.name for result in node.results], by_index.get(index, set()))
        for index, node in enumerate(graph)
    ]
    yield
    origins = _inherited(module.main, originals)
    kept = [entry for entry in module.metadata if entry[0] not in (SOURCE_TABLE, OPERATOR_TABLE)]
    module.metadata = [*kept, (SOURCE_TABLE, sources), (OPERATOR_TABLE, _encode_origins(origins))]


def _inherited(graph: Graph, originals: list[tuple[Node, list[str], set[int]]]) -> list[set[int]]:
    origins: dict[Node, set[int]] = {node: set() for node in graph}
    producers = {result.name: node for node in graph for result in node.results}

    def absorber(name: str) -> Node | None:
        """The node that now computes the tensor, or that it was fused into."""
        seen = set()
        while name not in producers and name in graph.absorbed and name not in seen:
            seen.add(name)
            name = graph.absorbed[name]
        return producers.get(name)

    for node, names, sources in originals:
        for successor in [node] if node in origins else filter(None, map(absorber, names)):
            origins[successor] |= sources
    # The inner operators of a replacement are there for the sake of those that read them.
    for node in reversed(graph):
        if not origins[node]:
            users = (user for result in node.results for user in result.users)
            origins[node].update(*(origins.get(user, ()) for user in users))
    return list(origins.values())


def _uint32s(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _encode_sources(names: list[str]) -> bytes:
    texts = [name.encode(errors="surrogateescape") + b"\0" for name in names]
    rows = [_uint32s(index, len(text)) + text for index, text in enumerate(texts)]
    return _uint32s(len(rows)) + b"".join(rows)


def _encode_origins(origins: list[set[int]]) -> bytes:
    rows = [_uint32s(index, len(ids), *sorted(ids)) for index, ids in enumerate(origins) if ids]
    return _uint32s(len(rows)) + b"".join(rows)


def decode_origins(table: bytes) -> dict[int, set[int]]:
    """The source ids by operator index."""
    origins, offset = {}, 4
    try:
        for _ in range(*struct.unpack_from("<I", table)):
            index, count = struct.unpack_from("<2I", table, offset)
            origins[index] = set(struct.unpack_from(f"<{count}I", table, offset + 8))
            offset += 8 + 4 * count
    except struct.error:
        raise ModelError(f"the metadata {OPERATOR_TABLE} is cut short") from None
    return origins
