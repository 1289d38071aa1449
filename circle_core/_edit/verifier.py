"""Whether what passes have made of a module is sound: its structure, shapes and types."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from .._errors import ModelError
from .._ir.inference import Inference, _apply
from .._ir.module import Module
from .._ir.node import Node
from .._ir.types import Shape, shape_text
from .._ir.value import Value
from .consistency import check_module

Fingerprints = Mapping[Node | Value, list[Any]]


def fingerprints(module: Module) -> Fingerprints:
    """For each node, all that decides whether it is sound; and each value that has no source."""
    found: dict[Node | Value, list[Any]] = {}
    for graph in module.graphs:
        inputs = set(graph.inputs)
        for node in (*graph.nodes, graph._exit):
            found[node] = _fingerprint(node)
            for value in node.operands:
                if value and not value.producer and _is_free(value) and value not in inputs:
                    found[value] = []
    return found


def verify_changes(module: Module, inference: Inference, before: Fingerprints) -> None:
    """Raises a `ModelError` with each fault of the nodes that aren't as they were `before`."""
    check_module(module)
    faults: list[str] = []
    dangling = {key for key in before if isinstance(key, Value)}  # the file had them so
    for graph in module.graphs:
        inputs = {*graph.inputs, *dangling}
        for node in (*graph.nodes, graph._exit):
            if before.get(node) != _fingerprint(node):
                faults += _faults(node, inputs, inference)
    for key, index, *aliases in module.signatures:
        graph = module.graphs[index]
        for places, side in zip(aliases, (graph.inputs, graph.outputs), strict=True):
            if lost := [alias for alias, place in places.items() if place >= len(side)]:
                faults.append(f"the signature {key!r} names {lost[0]!r}, which is gone")
    if faults:
        raise ModelError("the model is not sound:", *faults)


def _fingerprint(node: Node) -> list[Any]:
    parts: list[Any] = [node.options, node.operands]
    for value in node.values:
        parts += value.dtype, value.shape, not value.producer and _is_free(value)
    return parts


def _is_free(value: Value) -> bool:
    return not (value.producer or value._storage or value.is_variable)


def _faults(node: Node, inputs: set[Value], inference: Inference) -> Iterator[str]:
    for value in filter(None, node.operands):
        if _is_free(value) and value not in inputs and 0 not in value.shape:
            yield f"{node} reads {value.name!r}, which nothing computes"
    for result in node.results:
        if result.producer is not node or result in inputs:
            yield f"{node} is not the only source of {result.name!r}"
    try:
        for result, dtype in _apply(inference.type_rules.find(node), node):
            if result.dtype is not dtype:
                yield f"{node} gives {dtype}, but {result.name!r} is {result.dtype}"
        if all(value.has_rank for value in node.values):
            for result, shape in _apply(inference.shape_rules.find(node), node):
                if shape is not None and not _may_agree(shape, result.shape):
                    yield f"{node} gives {shape_text(shape)}, but {result.name!r} is {result.type}"
    except ModelError as error:
        yield str(error)


def _may_agree(first: Shape, second: Shape) -> bool:
    return len(first) == len(second) and all(
        one == other or None in (one, other) for one, other in zip(first, second, strict=True)
    )
