"""Writes a module as `.cir`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ... import ops
from ..._errors import ModelError
from ..._ir.graph import Graph
from ..._ir.module import Module
from ..._ir.node import Node
from ..._ir.qparam import QParam
from ..._ir.sparsity import Sparsity
from ..._ir.storage import Storage
from ..._ir.text import labelled
from ..._ir.types import with_ones
from ..._ir.value import Value
from ..origin import COMPRESSION
from ..reader import read
from ..schema import CIRCLE, TFLITE, VARIANT
from ..versions import required_version
from ..writer import write
from .elements import spelled_out
from .fingerprint import describes_graphs, fingerprint
from .literals import VERSION, Verbatim, assignments, literal, name_literal


def cir_lines(module: Module, warn: Callable[[str], None]) -> Iterator[str]:
    module = _as_written(module, warn)
    if COMPRESSION in dict(module.metadata):
        raise ModelError(f"its weights are packed ({COMPRESSION}), which text cannot hold")
    yield from _heading(module)
    blocks: dict[Storage, Verbatim] = {}
    for graph, numbering in zip(module.graphs, module._origin.tensors, strict=True):
        yield ""
        yield from _GraphPrinter(graph, numbering, blocks).lines()
    yield from [""] if blocks else []
    for block, label in blocks.items():
        yield f"data {label} = {literal(block.read().tobytes())}"


def _as_written(module: Module, warn: Callable[[str], None]) -> Module:
    """The text says what a file would, so the writer settles names, versions and stale metadata."""
    dialect = module._origin.dialect if module._origin else CIRCLE
    try:
        pieces = write(module, warn, dialect)
    except ModelError:
        dialect = CIRCLE if dialect is TFLITE else TFLITE
        pieces = write(module, warn, dialect)
    return read(b"".join(map(bytes, pieces)), dialect)


def _heading(module: Module) -> Iterator[str]:
    facts = {
        "cir": VERSION,
        "schema": Verbatim(module._origin.dialect.title),
        "description": module.description,
        "archive": module.archive,
        "fingerprint": describes_graphs(module) and fingerprint(module),
        **module._extras,
        "has_rank": None,
        "omits_has_rank": not module._extras["has_rank"],
    }
    yield f"model{_attributes({key: held for key, held in facts.items() if held})}"
    for name, raw in module.metadata:
        yield f"metadata {name_literal(name)} = {literal(raw)}"
    for key, graph, inputs, outputs in module.signatures:
        sides = {"graph": graph, "inputs": inputs, "outputs": outputs}
        yield f"signature {name_literal(key)}{_attributes(sides)}"


def _attributes(record: Mapping[str, Any]) -> str:
    return f" {literal(record)}" if record else ""


def _changed(record: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {key: held for key, held in record.items() if held != defaults.get(key)}


class _GraphPrinter:
    def __init__(
        self, graph: Graph, numbering: list[Value], blocks: dict[Storage, Verbatim]
    ) -> None:
        self._graph, self._numbering, self._blocks = graph, numbering, blocks
        labels = labelled({value: value.name for value in numbering})
        self._labels: dict[Value | None, Verbatim] = {None: Verbatim("none")}
        self._labels |= {value: Verbatim(label) for value, label in labels.items()}
        self._defined: set[Value | None] = {None}

    def lines(self) -> Iterator[str]:
        graph = self._graph
        inputs = ", ".join(map(self._definition, graph.inputs))
        extras = _changed(graph._extras, CIRCLE.subgraph.defaults)
        yield f"graph {name_literal(graph.name)}({inputs}){_attributes(extras)}"
        for node in graph:
            yield from self._declarations(*node.operands, *node.intermediates)
            yield f"  {self._node(node)}"
        yield from self._declarations(*graph.outputs, *self._numbering)
        yield f"  return {', '.join(self._labels[value] for value in graph.outputs)}".rstrip()
        if self._numbering != graph.values():
            yield f"  numbering {literal([self._labels[value] for value in self._numbering])}"

    def _declarations(self, *values: Value | None) -> Iterator[str]:
        """Those of the values that are new, and that no operator computes."""
        for value in values:
            if value is None or value in self._defined or value.producer:
                continue
            if value._storage:
                data = spelled_out(value) or self._block(value._storage)
                yield f"  const {self._definition(value)} = {data}"
            else:
                yield f"  {'var' if value.is_variable else 'extern'} {self._definition(value, True)}"

    def _node(self, node: Node) -> str:
        options, kind = _changed(node.options, node._defaults), type(node).__name__
        if isinstance(node, ops.Custom):
            kind = literal(options.pop("custom_code", ""))
        results = ", ".join(map(self._definition, node.results)) + " = " if node.results else ""
        operands = [self._labels[value] for value in node.operands]
        extras = dict(node._extras or ())
        if unparsed := extras.get("unparsed"):
            extras["unparsed"] = {"tag": unparsed.tag, **unparsed.table._asdict()}
        if node.intermediates:
            extras["intermediates"] = [self._labels[value] for value in node.intermediates]
        if node.version != required_version(node):
            extras["version"] = node.version
        arguments = ", ".join([*operands, *assignments(options)])
        return f"{results}{kind}({arguments}){_attributes(extras)}"

    def _definition(self, value: Value, is_declared: bool = False) -> str:
        if value in self._defined:
            return self._labels[value]
        self._defined.add(value)
        kind = str(value.type) if value.has_rank else f"{value.dtype.label}[*]"
        qparam = f"<{self._qparam(value.qparam)}>" if value.qparam else ""
        extras = dict(value._extras or ())
        _, allocated = extras.pop("stand_in", (None, with_ones(value.shape)))
        if allocated != with_ones(value.shape):
            extras["allocated"] = allocated
        if variants := extras.get("variant_tensors"):
            extras["variant_tensors"] = [_changed(each, VARIANT.defaults) for each in variants]
        if "unused_data" in extras:
            extras["unused_data"] = self._block(extras["unused_data"][1])
        if value.sparsity:
            extras["sparsity"] = _sparsity(value.sparsity)
        if value.is_variable and not is_declared:
            extras["variable"] = True
        return f"{self._labels[value]}: {kind}{qparam}{_attributes(extras)}"

    def _qparam(self, qparam: QParam) -> str:
        lists = {"s": qparam.scale, "z": qparam.zero_point, "min": qparam.min, "max": qparam.max}
        parts: dict[str, Any] = {
            key: numbers[0] if len(numbers) == 1 else numbers
            for key, numbers in lists.items()
            if numbers
        }
        if qparam.axis or len(qparam.scale) > 1:
            parts["axis"] = qparam.axis
        if qparam.details:
            parts[qparam.details.kind] = {
                key: self._labels[held] if isinstance(held, Value | None) else held
                for key, held in qparam.details.fields
            }
        return " ".join(assignments(parts))

    def _block(self, block: Storage) -> Verbatim:
        return self._blocks.setdefault(block, Verbatim(f"@{len(self._blocks)}"))


def _sparsity(sparsity: Sparsity) -> dict[str, Any]:
    levels = [_changed(level._asdict(), level._field_defaults) for level in sparsity.levels]
    return sparsity._asdict() | {"levels": levels}
