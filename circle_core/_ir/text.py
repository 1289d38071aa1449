"""The text form: short, stable, and made for diffs and tests."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from typing import Any

import numpy as np

from .graph import Graph
from .node import Node
from .qparam import QParam
from .types import DType
from .value import Value

_SPELLED_OUT = 8
"""Constants and lists up to this length are printed whole, longer ones as a checksum."""


def graph_text(graph: Graph, *, names: bool = True) -> str:
    """A line for each node. Without `names`, values are numbered, so only structure shows."""
    labels = _labels(graph, names)

    def use(value: Value | None) -> str:
        return "none" if value is None else labels.get(value) or _constant(value)

    def define(value: Value) -> str:
        return f"{labels[value]}: {_type(value)}"

    title = f"graph {_quoted(graph.name)}" if names and graph.name else "graph"
    lines = [f"{title}({', '.join(map(define, graph.inputs))})"]
    free = [value for value in labels if not value.producer and value not in graph.inputs]
    lines += [f"  {'var' if value.is_variable else 'extern'} {define(value)}" for value in free]
    for node in graph:
        results = ", ".join(map(define, node.results)) + " = " if node.results else ""
        arguments = ", ".join([*map(use, node.operands), *_options(node)])
        lines.append(f"  {results}{_quoted(node.kind)}({arguments})")
    lines.append(f"  return {', '.join(map(use, graph.outputs))}")
    return "\n".join(lines)


def _labels(graph: Graph, names: bool) -> dict[Value, str]:
    labels: dict[Value, str] = {}
    seen: Counter[str] = Counter()
    for value in graph.values():
        if not value.is_stored:
            label = _quoted(value.name) if names and value.name else str(len(labels))
            seen[label] += 1
            labels[value] = f"%{label}" if seen[label] == 1 else f"%{label}#{seen[label]}"
    return labels


def _quoted(name: str) -> str:
    return name if re.fullmatch(r"[\w./-]+", name, re.ASCII) else json.dumps(name)


def _type(value: Value) -> str:
    text = str(value.type) if value.has_rank else f"{value.dtype.label}[*]"
    return text + (f"<{_qparam(value.qparam)}>" if value.qparam else "")


def _qparam(qparam: QParam) -> str:
    lists = {"s": qparam.scale, "z": qparam.zero_point, "min": qparam.min, "max": qparam.max}
    parts = [
        f"{name}={_literal(numbers[0] if len(numbers) == 1 else numbers)}"
        for name, numbers in lists.items()
        if numbers
    ]
    if len(qparam.scale) > 1:
        parts.append(f"axis={qparam.axis}")
    if qparam.details:
        parts.append(qparam.details.kind)
    return " ".join(parts)


def _constant(value: Value) -> str:
    assert value._storage is not None
    if not value.is_constant or value.size > _SPELLED_OUT:
        checksum = zlib.crc32(value._storage.read().data)
        value._storage.release()
        return f"{'sparse ' if value.sparsity else ''}{_type(value)}#{checksum:08x}"
    elements = _literal(value.data.tolist() if value.size else [])
    is_evident = value.dtype in (DType.FLOAT32, DType.INT32) and value.size and not value.qparam
    return elements if is_evident else f"{_type(value)} {elements}"


def _options(node: Node) -> list[str]:
    return [
        f"{name}={_literal(held)}"
        for name, held in node.options.items()
        if held != node._defaults.get(name) and name not in ("custom_code", "new_shape")
    ]


def _literal(held: Any) -> str:
    if isinstance(held, float):
        return repr(float(f"{held:.6g}"))
    if isinstance(held, list | tuple):
        if len(held) > _SPELLED_OUT:
            return f"#{zlib.crc32(np.array(held).tobytes()):08x}"
        return f"[{','.join(map(_literal, held))}]"
    if isinstance(held, bytes) and len(held) > 4 * _SPELLED_OUT:
        return f"#{zlib.crc32(held):08x}"
    return ascii(held)
