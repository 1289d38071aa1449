"""Turns a module into the bytes of a Circle or TFLite file, a piece at a time."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from itertools import starmap
from typing import Any

from .. import ops
from .._edit.consistency import check_module
from .._errors import ModelError
from .._ir.graph import Graph
from .._ir.module import Module, Signature
from .._ir.node import Node
from .._ir.storage import InMemory, Storage
from .._ir.value import Value
from .archive import moved
from .buffers import Buffers, stream
from .bytecode import append_bytecode, place_of_bytecode
from .custom import custom_options
from .flatbuffer import ALIGNMENT, Record, Sink
from .metadata import MIN_RUNTIME_VERSION, min_runtime_version
from .options import write_options
from .origin import COMPRESSION, Origin
from .schema import CIRCLE, Dialect
from .tensors import data_of, tensor_record
from .versions import first_release, has_versions, required_version, versioned_facts

FLATBUFFER_LIMIT = 2**31 - 1
_TINY = 1024
"""Constants below this size stay inside any FlatBuffer. ONE refuses one of a byte outside."""
_FIRST_WIDE_CODE = 127


def write(
    module: Module, warn: Callable[[str], None], dialect: Dialect
) -> Iterator[bytes | memoryview]:
    """The file's pieces. Whatever cannot be written is refused before the first of them."""
    check_module(module)
    try:
        pieces = _Writer(module, dialect, warn).pieces()
    except struct.error as error:
        raise ModelError(f"a shape or an option doesn't fit its field: {error}") from error
    return stream(pieces)


def numbered_tensors(module: Module) -> list[list[Value]]:
    """The tensors of each subgraph, in the order in which the module's file will list them."""
    origin: Origin | None = module._origin
    as_read = (
        origin.tensors if origin and origin.is_untouched(module) else [[]] * len(module.graphs)
    )
    pairs = zip(as_read, module.graphs, strict=True)
    return [list(dict.fromkeys([*tensors, *graph.values()])) for tensors, graph in pairs]


def _with_derived(stored: list[tuple[str, bytes]], module: Module) -> list[tuple[str, bytes]]:
    derived = [(name, derive(module)) for name, derive in module.derived_metadata.items()]
    kept = [entry for entry in stored if entry[0] not in module.derived_metadata]
    return kept + [(name, raw) for name, raw in derived if raw is not None]


class _Writer:
    def __init__(self, module: Module, dialect: Dialect, warn: Callable[[str], None]) -> None:
        self.module, self.dialect = module, dialect
        origin: Origin | None = module._origin
        self.is_converted = origin is None or origin.dialect is not dialect
        self.as_read = origin if origin and origin.is_untouched(module) else None
        stored = origin.still_true(module, warn) if origin and not self.as_read else module.metadata
        self.metadata = _with_derived(stored, module)
        self.tensors = numbered_tensors(module)
        keeps_buffers = any(name == COMPRESSION for name, _ in self.metadata)
        numbered = self.as_read.buffers if self.as_read and keeps_buffers else [None]
        expected = {value._storage for values in self.tensors for value in values}
        self.buffers = Buffers(numbered, expected)
        self.codes: dict[tuple[int, str, int], int] = {}
        self.new_versions: set[tuple[type[Node], int]] = set()
        self.dispatches: list[tuple[Record, bytes]] = []
        self.metadata_buffers: set[int] = set()
        self.indices: list[dict[Any, int]] = []
        self.sink = Sink()

    def pieces(self) -> list[bytes | Storage]:
        model = self.model()
        bytecode: list[bytes] = []
        if self.dispatches:
            append_bytecode(self.dispatches, end=0)
            bytecode = append_bytecode(self.dispatches, _size(self.flatbuffer_and_data(model)))
        pieces = [*self.flatbuffer_and_data(model), *bytecode]
        if self.module.archive:
            pieces.append(moved(self.module.archive, _size(pieces)))
        return pieces

    def flatbuffer_and_data(self, model: Record) -> list[bytes | Storage]:
        """Keeps the data inside the FlatBuffer if it fits, since onert loads nothing else."""

        def encode(buffers: list[Record]) -> Sink:
            sink = self.sink.copy()
            sink.finish(
                self.dialect.model.write(sink, {"buffers": buffers, **model}),
                self.dialect.identifier,
            )
            return sink

        blocks = self.buffers.blocks
        if sum(block.size for block in blocks if block) < FLATBUFFER_LIMIT:
            inline = encode([{"data": block} for block in blocks])
            if inline.size <= FLATBUFFER_LIMIT:
                return inline.pieces
        # Runtimes look for metadata only inside.
        records: list[Record] = [
            {"offset": 1, "size": block.size}
            if block and block.size >= _TINY and number not in self.metadata_buffers
            else {"data": block}
            for number, block in enumerate(blocks)
        ]
        position = encode(records).size  # the real offsets will take as much room as the 1s
        if position > FLATBUFFER_LIMIT:
            raise ModelError("even without its weights the model is too large for a FlatBuffer")
        data: list[bytes | Storage] = []
        for record, block in zip(records, blocks, strict=True):
            if block and "offset" in record:
                padding = -block.size % ALIGNMENT
                record["offset"] = position
                data += [block, bytes(padding)]
                position += block.size + padding
        return [*encode(records).pieces, *data]

    def model(self) -> Record:
        module = self.module
        extras = dict(module._extras)
        states_rank = extras.pop("has_rank", True)
        extras["metadata_buffer"] = tuple(map(self.buffer_of, extras.get("metadata_buffer", ())))
        subgraphs = [self.subgraph(*entry, states_rank) for entry in enumerate(module.graphs)]
        return {
            "version": self.dialect.version,
            "subgraphs": subgraphs,
            "operator_codes": [
                {
                    "deprecated_builtin_code": max(-128, min(code, _FIRST_WIDE_CODE)),
                    "custom_code": name,
                    "version": version,
                    "builtin_code": code,
                }
                for code, name, version in self.codes
            ],
            "description": module.description,
            "metadata": [
                {"name": name, "buffer": self.buffer_of(self.up_to_date(name, raw))}
                for name, raw in self.metadata
            ],
            "signature_defs": list(map(self.signature, module.signatures)),
            **extras,
        }

    def buffer_of(self, raw: bytes) -> int:
        number = self.buffers.number(InMemory(raw))
        self.metadata_buffers.add(number)
        return number

    def up_to_date(self, name: str, raw: bytes) -> bytes:
        if name != MIN_RUNTIME_VERSION:
            return raw
        return min_runtime_version(raw, starmap(first_release, self.new_versions))

    def subgraph(self, number: int, graph: Graph, states_rank: bool) -> Record:
        values = self.tensors[number]
        index: dict[Any, int] = {value: position for position, value in enumerate(values)}
        index[None] = -1
        self.indices.append(index)
        names = [value.name for value in values] if self.as_read else _distinct_names(graph, values)
        tensors, operators = [], []
        place: Value | Node
        try:
            for place, name in zip(values, names, strict=True):
                record = tensor_record(place, self.sink, self.dialect, index)
                record["name"] = name or f"tensor_{index[place]}"
                record["buffer"] = self.buffers.number(data_of(place))
                record["has_rank"] = states_rank and place.has_rank
                tensors.append(record)
            for place in graph.nodes:
                operators.append(self.operator(place, index))
        except ModelError as error:
            subject = f"tensor {place.name!r}" if isinstance(place, Value) else place
            raise ModelError(f"cannot write {subject}: {error}") from error
        return {
            "tensors": tensors,
            "inputs": tuple(index[value] for value in graph.inputs),
            "outputs": tuple(index[value] for value in graph.outputs),
            "operators": operators,
            "name": graph.name,
            # The one that a dialect may lack, `data_format`, has long meant nothing.
            **{
                name: held
                for name, held in graph._extras.items()
                if name in self.dialect.subgraph_extras
            },
        }

    def operator(self, node: Node, index: dict[Any, int]) -> Record:
        code = node.builtin_code if isinstance(node, ops.Unknown) else node.code
        if code is None or (code < 0 and self.dialect is not CIRCLE):
            raise ModelError(f"{self.dialect.title} has no such operator")
        record = dict(node._extras or ())
        record.pop("custom", None)
        record |= write_options(node, self.sink, self.dialect, record.pop("unparsed", None))
        name = ""
        if isinstance(node, ops.Custom | ops.DeclaredCustom):
            name = node.custom_code
            record["custom_options"] = (
                node.custom_options if isinstance(node, ops.Custom) else custom_options(node)
            )
            if bytecode := record.pop("bytecode", None):
                self.dispatches.append((record, bytecode))
            elif place_of_bytecode(node):
                raise ModelError("its options point to an NPU's bytecode, which the model lacks")
        version = self.version(node)
        if version != node.version:
            self.new_versions.add((type(node), version))
        record["opcode_index"] = self.codes.setdefault((code, name, version), len(self.codes))
        record["inputs"] = tuple(map(index.__getitem__, node.operands))
        record["outputs"] = tuple(map(index.__getitem__, node.results))
        if node.intermediates:
            record["intermediates"] = tuple(map(index.__getitem__, node.intermediates))
        return record

    def version(self, node: Node) -> int:
        if node.version is None:
            return required_version(node)
        if has_versions(node) and node._versioned_for != versioned_facts(node):
            return required_version(node)
        # Circle's own tools ignore versions, so theirs can't be trusted in a TFLite file.
        if self.is_converted and self.dialect is not CIRCLE:
            return max(node.version, required_version(node))
        return node.version

    def signature(self, signature: Signature) -> Record:
        graph, index = self.module.graphs[signature.graph], self.indices[signature.graph]

        def entries(aliases: dict[str, int], side: Any) -> list[Record]:
            return [
                {"name": alias, "tensor_index": index[side[at]]} for alias, at in aliases.items()
            ]

        return {
            "inputs": entries(signature.inputs, graph.inputs),
            "outputs": entries(signature.outputs, graph.outputs),
            "signature_key": signature.key,
            "subgraph_index": signature.graph,
        }


def _size(pieces: list[bytes | Storage]) -> int:
    return sum(len(piece) if isinstance(piece, bytes) else piece.size for piece in pieces)


def _distinct_names(graph: Graph, values: list[Value]) -> list[str]:
    """Adds its index to a repeated name, except on the inputs and outputs that callers know."""
    public = {*graph.inputs, *graph.outputs}
    taken = {value.name for value in public}
    names = []
    for index, value in enumerate(values):
        name = value.name
        if value not in public:
            while not name or name in taken:
                name = f"{name or 'tensor'}_{index}"
            taken.add(name)
        names.append(name)
    return names
