"""The printed form: short, stable, and made for diffs and tests. `.cir` spells out the rest."""

from __future__ import annotations

import json
import re
import zlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from .graph import Graph
from .module import Module
from .node import Node
from .qparam import QParam
from .types import DType
from .value import Value

_SPELLED_OUT = 8
"""Constants and lists up to this length are printed whole, longer ones as a checksum."""
_LONG_NAME = 32


def module_text(module: Module, *, short: bool = False) -> str:
    return "\n\n".join(graph_text(graph, short=short) for graph in module.graphs)


def graph_text(graph: Graph, *, names: bool = True, short: bool = False) -> str:
    """A line for each node.

    Args:
        names: Without them values are numbered, so only structure shows.
        short: Whether long names are cut, but for those of the inputs and outputs.
    """
    public = {*graph.inputs, *graph.outputs}

    def name_of(value: Value) -> str:
        return _shortened(value.name) if short and value not in public else value.name

    computed = (value for value in graph.values() if not value.is_stored)
    labels = labelled({value: name_of(value) if names else "" for value in computed})

    def use(value: Value | None) -> str:
        return "none" if value is None else labels.get(value) or _constant(value)

    def define(value: Value) -> str:
        return f"{labels[value]}: {_type(value)}"

    title = f"graph {quoted(graph.name)}" if names and graph.name else "graph"
    lines = [f"{title}({', '.join(map(define, graph.inputs))})"]
    free = [value for value in labels if not value.producer and value not in graph.inputs]
    lines += [f"  {'var' if value.is_variable else 'extern'} {define(value)}" for value in free]
    for node in graph:
        results = ", ".join(map(define, node.results)) + " = " if node.results else ""
        arguments = ", ".join([*map(use, node.operands), *_options(node)])
        lines.append(f"  {results}{quoted(node.kind)}({arguments})")
    lines.append(f"  return {', '.join(map(use, graph.outputs))}")
    return "\n".join(lines)


def labelled(names: Mapping[Value, str]) -> dict[Value, str]:
    """A distinct label for each value. One without a name has its position."""
    labels: dict[Value, str] = {}
    seen: Counter[str] = Counter()
    for value, name in names.items():
        label = quoted(name) if name else str(len(labels))
        seen[label] += 1
        labels[value] = f"%{label}" if seen[label] == 1 else f"%{label}#{seen[label]}"
    return labels


def _shortened(name: str) -> str:
    """TensorFlow joins the paths of all that it has fused. The end of the first says the most."""
    if len(name) <= _LONG_NAME:
        return name
    first = name.partition(";")[0]
    if len(first) <= _LONG_NAME:
        return first + "..."
    end = first[-_LONG_NAME:]
    return "..." + (end[end.index("/") :] if "/" in end else end)


def quoted(name: str) -> str:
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
