"""Builds a module from the bytes of a Circle or TFLite file."""

from __future__ import annotations

import mmap
import struct
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

from .. import ops
from .._edit.consistency import check_module
from .._errors import ModelError
from .._ir.graph import Graph
from .._ir.module import Module, Signature
from .._ir.node import BUILTINS, Node
from .._ir.storage import Mapped
from .._ir.value import Value
from .archive import find_archive
from .bytecode import place_of_bytecode
from .flatbuffer import Record, Source, damaged
from .options import read_options
from .origin import COMPRESSION, Origin
from .schema import CIRCLE, OPERATOR, Dialect
from .tensors import attach_data, read_qparam, read_value
from .versions import has_versions, versioned_facts

T = TypeVar("T")

_OPERATOR_EXTRAS = [
    (name, OPERATOR.defaults[name])
    for name in ("mutating_variable_inputs", "custom_options_format", "debug_metadata_index")
]


def read(data: mmap.mmap | bytes, dialect: Dialect) -> Module:
    try:
        return _Reader(Source(data), dialect).module()
    except (struct.error, OverflowError) as error:
        raise damaged("an offset points outside it") from error


class _Numbered(dict[int, T]):
    """The items of a list in the file. An index beyond it, or a negative one, is a fault."""

    def __init__(self, kind: str, items: Iterable[T]) -> None:
        super().__init__(enumerate(items))
        self._kind = kind

    def __missing__(self, index: int) -> T:
        raise ModelError(f"there is no {self._kind} {index}; the file has {len(self)}")

    def at(self, indices: Iterable[int]) -> list[T]:
        return list(map(self.__getitem__, indices))


class _Reader:
    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.source, self.dialect = source, dialect
        self.model = dialect.model.read(source, source.root())
        blocks = [self.buffer(*entry) for entry in enumerate(self.model["buffers"])]
        self.buffers = _Numbered("buffer", blocks or [None])
        self.codes = _Numbered("operator code", self.model["operator_codes"])
        self.is_packed = any(entry["name"] == COMPRESSION for entry in self.model["metadata"])
        # Older converters never set `has_rank`, so there its absence proves nothing.
        self.states_rank = any(
            tensor["has_rank"] for graph in self.model["subgraphs"] for tensor in graph["tensors"]
        )
        self.tensors: list[_Numbered[Value]] = []
        self.bytecodes: dict[tuple[int, int], bytes] = {}

    def module(self) -> Module:
        model = self.model
        module = Module(map(self.graph, model["subgraphs"]), model["description"])
        check_module(module)
        graphs = _Numbered("subgraph", module.graphs)
        module.signatures = [self.signature(record, graphs) for record in model["signature_defs"]]
        module.metadata = [
            (entry["name"], self.copied(entry["buffer"])) for entry in model["metadata"]
        ]
        blocks = [*self.buffers.values()]
        places = [*((block.offset, block.size) for block in blocks if block), *self.bytecodes]
        module.archive = find_archive(self.source.data, after=max(map(sum, places), default=0))
        module._extras = {name: model[name] for name in self.dialect.model_extras if model[name]}
        module._extras["metadata_buffer"] = list(map(self.copied, model["metadata_buffer"]))
        module._extras["has_rank"] = self.states_rank
        tensors = [[*values.values()] for values in self.tensors]
        module._origin = Origin(module, self.dialect, tensors, [*blocks])
        return module

    def buffer(self, number: int, record: Record) -> Mapped | None:
        block = record["data"]
        if record["offset"]:
            block = self.outside(record["offset"], record["size"], f"buffer {number}")
        return block if number and block and block.size else None

    def outside(self, offset: int, size: int, what: str) -> Mapped:
        if offset == 1:
            raise damaged(f"the offset of {what} was never filled in")
        return self.source.block(offset, size, what)

    def copied(self, buffer: int) -> bytes:
        block = self.buffers[buffer]
        return self.source.copy(block) if block else b""

    def bytecode(self, place: tuple[int, int]) -> bytes:
        if place not in self.bytecodes:
            self.bytecodes[place] = self.source.copy(self.source.block(*place, "an NPU's bytecode"))
        return self.bytecodes[place]

    def graph(self, record: Record) -> Graph:
        graph = Graph(record["name"])
        values = _Numbered[Value]("tensor", ())
        self.tensors.append(values)
        place: Any = None
        try:
            for number, place in enumerate(record["tensors"]):
                values[number] = read_value(place, self.source, self.dialect)
            place = "the inputs of a subgraph"
            graph.inputs = values.at(record["inputs"])
            for place, operator in enumerate(record["operators"]):  # noqa: B007
                graph.insert(self.node(operator, values))
            place = "the outputs of a subgraph"
            graph.outputs = values.at(record["outputs"])
            inputs = set(graph.inputs)
            for value, place in zip(values.values(), record["tensors"], strict=True):
                self.complete(value, place, values, is_input=value in inputs)
        except ModelError as error:
            raise ModelError(f"{_describe(place)}: {error}") from error
        for node in filter(has_versions, graph.nodes):
            node._versioned_for = versioned_facts(node)
        graph._extras = {name: record[name] for name in self.dialect.subgraph_extras}
        graph._edited = 0
        return graph

    def complete(
        self, value: Value, record: Record, values: _Numbered[Value], *, is_input: bool
    ) -> None:
        """Adds what depends on the value's place in the graph."""
        block = self.buffers[record["buffer"]]
        if block:
            block.tensors += 1
        if block or not value.producer:
            is_free = not (is_input or value.producer)
            attach_data(value, block, is_free=is_free, packed=self.is_packed)
        if not (value.shape or record["has_rank"] or value.is_stored):
            value.has_rank = not (self.states_rank or value.producer)
        if record["quantization"]:
            value.qparam = read_qparam(
                record["quantization"], value, self.source, self.dialect, values
            )

    def node(self, record: Record, values: _Numbered[Value]) -> Node:
        entry = self.codes[record["opcode_index"]]
        code = entry["builtin_code"] or entry["deprecated_builtin_code"]
        operands = [None if index == -1 else values[index] for index in record["inputs"]]
        results = values.at(record["outputs"])
        for number, result in enumerate(results):
            if result.producer or (number and result in results[:number]):
                raise ModelError(f"{result.name!r} is already the result of another operator")
        operator = BUILTINS.get(code) if code >= 0 or self.dialect is CIRCLE else None
        node = (
            operator(operands, results)
            if operator
            else ops.Unknown(operands, results, builtin_code=code)
        )
        node.version = entry["version"]
        if record["intermediates"]:
            node.intermediates = tuple(values.at(record["intermediates"]))

        extras = {
            name: record[name] for name, default in _OPERATOR_EXTRAS if record[name] != default
        }
        custom = record["custom_options"]
        if offset := record["large_custom_options_offset"]:
            size = record["large_custom_options_size"]
            custom = self.source.copy(self.outside(offset, size, "a block of custom options"))
        if operator is ops.Custom:
            node.options = {"custom_code": entry["custom_code"], "custom_options": custom}
            if place := place_of_bytecode(node):
                extras["bytecode"] = self.bytecode(place)
        elif custom:
            extras["custom_options"] = custom
        if unparsed := read_options(node, record, self.source, self.dialect):
            extras["unparsed"], node.is_opaque = unparsed, True
        if extras:
            node._extras = extras
        return node

    def signature(self, record: Record, graphs: _Numbered[Graph]) -> Signature:
        key, number = record["signature_key"], record["subgraph_index"]

        def positions(entries: list[Record], side: Sequence[Value]) -> dict[str, int]:
            known = {value: position for position, value in reversed(list(enumerate(side)))}
            found = {}
            for entry in entries:
                value = self.tensors[number][entry["tensor_index"]]
                if value not in known:
                    raise ModelError(f"{value.name!r} is no input or output of its subgraph")
                found[entry["name"]] = known[value]
            return found

        try:
            graph = graphs[number]
            inputs = positions(record["inputs"], graph.inputs)
            return Signature(key, number, inputs, positions(record["outputs"], graph.outputs))
        except ModelError as error:
            raise ModelError(f"signature {key!r}: {error}") from error


def _describe(place: Record | int | str) -> str:
    """Words a tensor's record or an operator's number, only once that is needed."""
    if isinstance(place, dict):
        return f"tensor {place['name']!r}"
    return f"operator {place}" if isinstance(place, int) else place
